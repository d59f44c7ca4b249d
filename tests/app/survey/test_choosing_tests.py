"""Only the clips of chosen tests reach a browser, and the order of choosing is stored."""

import pytest

from rightreason import load_dataset, load_manifest, load_study, render_study
from rightreason.app.survey.exchange import Exchange
from rightreason.db.connection.database import Database
from rightreason.study.errors import UserError
from support.fieldwork import Clock, field_of, walk
from support.plans import describe_design
from support.studies import designs_study


def probing_study(folder, replace=None, **how):
    return designs_study(folder, replace, source="probing.toml", **how)


class Tab:
    """Notes each test whose clip any reply names."""

    def __init__(self, field, token):
        self.field, self.token, self.named = field, token, set()
        self.view = self.ask(action="show")

    def ask(self, **message):
        reply = Exchange(self.field).reply({"token": self.token, **message})
        for name, trial in self.field.version.manifest.trials.items():
            tests = trial.stimuli[0].situations
            self.named |= {f"{name} {test}" for test in tests if tests[test] in str(reply)}
        return reply

    def send(self, *positions, action="submit"):
        widget = self.view["html"].partition('data-id="')[2].partition('"')[0]
        message = {"fields": {widget: list(positions)}, "telemetry": {"coverage": 1}}
        reply = self.ask(action=action, step=self.view["step"], **message)
        self.view = reply if "html" in reply else self.view
        return reply["status"]


@pytest.fixture
def tab_with(tmp_path):
    opened = []

    def tab(replace=None, clock=None):
        opened.append(Database.open(probing_study(tmp_path, replace)))
        field = field_of(opened[-1], clock=clock)
        return Tab(field, walk(field, field.arrive(), until=lambda visit: visit.page.trial).token)

    yield tab
    for database in opened:
        database.close()


def test_a_clip_is_named_only_once_its_choice_is_stored(tab_with, tmp_path):
    tab = tab_with({'order = "fixed"': 'order = "fixed"\nfeedback = true'})
    assert tab.named == set()
    tab.send("2")
    assert tab.named == {"one rain"} and 'data-gate="0.9"' in tab.view["html"]
    assert "<span>rain</span>" not in tab.view["html"]
    tab.send("1")
    tab.send("1")
    assert "Correct." in tab.view["html"]
    tab.send()
    assert tab.named == {"one rain", "one ice"}

    tab.send("0")
    tab.send()
    assert "<video" not in tab.view["html"]
    tab.send("1")
    tab.send()
    assert tab.named == {"one rain", "one ice", "two fog"}

    data = load_dataset(tmp_path)
    assert list(data.answers["value"].dropna()) == ["rain", "ice", "flawed", "fog", "flawed"]
    outcomes = data.trials[["outcome_exposed_first", "outcome_exposed", "correct"]]
    assert outcomes.astype(float).fillna(-1).values.tolist() == [[0, 1, 1], [-1, -1, 0]]
    assert list(data.participants["credit"]) == [1]


def test_a_second_tab_gets_the_test_that_the_first_chose(tab_with):
    first = tab_with()
    second = Tab(first.field, first.token)
    assert (first.send("0"), second.send("1")) == ("stored", "stale")
    assert first.named == second.named == {"one fog"}


def test_a_forged_answer_gets_no_clip(tab_with):
    tab = tab_with()
    for forged in (["0", "1"], ["3"], ["-1"], ["ice"]):
        assert tab.send(*forged) == "invalid"
    for action in ("begin", "submit", "time_up"):
        tab.ask(action=action, step=tab.view["step"] + 1, telemetry={"coverage": 1})
    assert tab.named == set()
    tab.send("0")
    assert tab.field.submit(tab.token, tab.view["step"], {"second": "fog"}).faults
    assert tab.send("2") == "invalid"
    assert tab.named == {"one fog"}


def test_a_choice_that_timed_out_shows_nothing_and_exposes_nothing(tab_with, tmp_path):
    tab = tab_with({'["first"] }': '["first"], time_limit = 5 }'}, clock := Clock())
    clock.now += 5
    tab.send(action="time_up")
    tab.send()
    assert tab.named == set() and "<span>fog</span>" in tab.view["html"]
    walk(tab.field, tab.field.resume(tab.token))
    assert load_dataset(tmp_path).trials["outcome_exposed_first"][0] == 0


def test_files_of_your_own_are_taken_in(tmp_path):
    manifest = render_study(probing_study(tmp_path, rendered=False)).manifest
    tests = manifest.trials["two"].stimuli[0].situations
    assert manifest.clips[tests["ice"]].source == "media/2 ice.mp4"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('shows = "second", ', "", 'need shows = "second"'),
        ('shows = "second"', 'shows = "first"', "probe in the step before"),
        ('["first", "second"]', '["second", "first"]', "in their order"),
        (', "rain"]', "]", "more tests than choices"),
        (', rain = "media/1 rain.mp4"', "", "a file for each test"),
        ('first = ["ice"]', 'first = ["hail"]', "no possible answer"),
        ('first = ["ice"], ', "", "list the exposing tests"),
        ('verdict = "sound"', 'verdict = "flawed"', 'must be "sound"'),
        ('["sound", "flawed"]', '["sound", "flawed", "odd"]', "with the values"),
        ('probing = { choices = ["first", "second"], verdict = "verdict" }', "", "is missing"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        probing_study(tmp_path, {old: new})


def test_the_paper_says_that_one_test_is_chosen_at_a_time(tmp_path):
    folder = probing_study(tmp_path)
    design = describe_design(load_study(folder), load_manifest(folder))
    assert "by choosing one of" in design and "any of" not in design
