"""The kinds of trial. Each is a view over `Trial`'s stored fields, so no hash depends on it."""

from typing import Annotated

from pydantic import AfterValidator

from rightreason.study.spec.trials import Trial
from rightreason.study.trials.advice import AdviceTrial
from rightreason.study.trials.agent import AgentTrial
from rightreason.study.trials.demonstration import DemonstrationTrial
from rightreason.study.trials.edits import EditTrial
from rightreason.study.trials.own_files import OwnFilesTrial
from rightreason.study.trials.pair import PairTrial
from rightreason.study.trials.probing import OwnProbingTrial, ProbingTrial
from rightreason.study.trials.rewards import RewardTrial
from rightreason.study.trials.stopped import StoppedTrial
from rightreason.study.trials.takeover import TakeoverTrial

KINDS: dict[type[Trial], tuple[str, ...]] = {
    OwnProbingTrial: ("stimuli", "probing"),
    OwnFilesTrial: ("stimuli",),
    RewardTrial: ("agent", "asks_for_reward"),
    StoppedTrial: ("agent", "predict"),
    AdviceTrial: ("agent", "advice"),
    TakeoverTrial: ("agent", "takeover"),
    DemonstrationTrial: ("agent", "demonstration"),
    ProbingTrial: ("agent", "probing"),
    EditTrial: ("agent", "edits"),
    AgentTrial: ("agent",),
    PairTrial: (),
}
"""A trial is of the first kind whose fields it gives."""


def _as_its_kind(trial: Trial) -> Trial:
    kind = next(kind for kind, marks in KINDS.items() if all(getattr(trial, m) for m in marks))
    return kind.model_construct(trial.model_fields_set, **vars(trial))


AnyTrial = Annotated[Trial, AfterValidator(_as_its_kind)]
