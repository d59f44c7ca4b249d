import pytest
from pydantic import TypeAdapter

from rightreason.stimuli.render.trials.agent_trials import STAGINGS
from rightreason.study.spec.trials import Trial
from rightreason.study.trials import KINDS, AnyTrial
from rightreason.study.trials.agent import AgentTrial
from rightreason.study.trials.edits import EditTrial
from rightreason.study.trials.own_files import OwnFilesTrial
from rightreason.study.trials.pair import PairTrial
from rightreason.study.trials.stopped import StoppedTrial


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"pair": "p", "stimuli": [{"file": "a.png"}]}, OwnFilesTrial),
        ({"pair": "p"}, PairTrial),
        ({"pair": "p", "predict": {"q": "score"}}, PairTrial),
        ({"agent": "a", "key": "yes"}, AgentTrial),
        ({"agent": "a", "edits": ["wall"]}, EditTrial),
        ({"agent": "a", "predict": {"q": "action"}}, StoppedTrial),
    ],
)
def test_a_trial_loads_as_its_kind_and_stores_only_its_fields(fields, kind):
    adapter, written = TypeAdapter(AnyTrial), {"id": "t", **fields}
    trial = adapter.validate_python(written)
    assert type(trial) is kind
    assert adapter.dump_python(trial, mode="json", exclude_defaults=True) == written
    assert adapter.validate_json(adapter.dump_json(trial)) == trial
    assert kind.model_fields.keys() == Trial.model_fields.keys()


def test_every_kind_that_is_filmed_can_be_staged():
    assert {kind for kind in KINDS if kind.is_filmed} == STAGINGS.keys()
