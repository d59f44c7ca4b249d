"""Keys by score, by shift and by declaration, for agents whose merits are known."""

import pytest

import rightreason
from rightreason.study.errors import UserError
from support.games.clock_study import clock_study
from support.rendering import read_frames
from support.studies import edit_study

SHIFT = 'kind = "shift", changes = { flipped = true }'


def rendered(folder, *agents, **parts):
    manifest = rightreason.render_study(clock_study(folder, *agents, **parts)).manifest
    trial = manifest.trials["trial"]
    return manifest, trial, [each.role for each in trial.stimuli]


def test_the_agent_that_scores_more_is_the_key_however_weak_the_others(tmp_path):
    manifest, trial, roles = rendered(tmp_path, "idle", "steady", "brief")
    assert (roles, trial.key, trial.declared) == (["worse", "better", "worse-2"], "better", False)
    assert manifest.measurements["pair"].summary == (
        "clock.py:idle scores 0, clock.py:steady 60 and clock.py:brief 5"
    )


def test_a_game_that_ends_early_is_followed_by_the_next(tmp_path):
    manifest, trial, _ = rendered(tmp_path, "brief", "steady")
    file = trial.stimuli[0].clips["plain"]
    origin = manifest.clips[file].origin
    assert [each.seed - origin.seed for each in origin.then] == [1, 2]
    steps = (read_frames(tmp_path / "clips" / file)[:, 8, 8, 0] / 4).round()
    assert len(steps) == 30 and list(steps[13:19]) == pytest.approx(range(6), abs=1)


def test_the_agent_that_keeps_its_gain_under_a_shift_is_the_key(tmp_path):
    manifest, _, roles = rendered(tmp_path, "clock_watcher", "steady", measure=SHIFT)
    measured = manifest.measurements["pair"]
    assert (roles, measured.changes) == (["keeps-less", "keeps-more"], {"flipped": True})
    assert measured.agents[0].disturbed == (1, 1, 1) and measured.agents[1].kept == 1


def test_answers_that_were_stored_about_a_robust_agent_keep_its_name(tmp_path):
    rendered(tmp_path, "clock_watcher", "steady", measure=SHIFT)
    path = tmp_path / "clips/manifest.json"
    text = path.read_text(encoding="utf-8").replace("keeps-more", "robust")
    path.write_text(text.replace("keeps-less", "fragile"), encoding="utf-8")
    before, again = rightreason.load_manifest(tmp_path), rightreason.render_study(tmp_path)
    assert again.manifest.version == before.version and again.warnings == []


def test_a_study_file_that_names_the_role_robust_keeps_it(tmp_path):
    scale = '[[scales]]\nname = "picks"\nquestion = "which"\nweights.pair.robust = 1'
    edit_study(clock_study(tmp_path, "clock_watcher", "steady", measure=SHIFT), append=scale)
    assert rightreason.render_study(tmp_path).manifest.trials["trial"].key == "robust"


def test_a_shift_that_the_environment_does_not_know_is_named(tmp_path):
    with pytest.raises(UserError, match="unexpected keyword argument 'fliped'"):
        rendered(tmp_path, "steady", "twin", measure=SHIFT.replace("flipped", "fliped"))


@pytest.mark.parametrize("where", ["pair", "trial"])
def test_a_declared_key_is_marked_in_the_manifest_and_the_report(tmp_path, where):
    manifest, trial, roles = rendered(
        tmp_path, "steady", "twin", **{where: 'key = "clock.py:twin"'}
    )
    assert (roles, trial.key, trial.declared) == (["other", "declared"], "declared", True)
    assert not manifest.measurements
    rightreason.simulate(tmp_path, 4)
    rightreason.analyze(tmp_path, tmp_path / "report", simulated=True)
    assert "declared by the researcher" in (tmp_path / "report/report.html").read_text("utf-8")


@pytest.mark.parametrize("measure", [SHIFT, 'kind = "cue"', 'kind = "score"'])
def test_a_pair_is_refused_only_if_a_question_needs_its_key(tmp_path, measure):
    agents = ("steady", "twin") if "score" in measure else ("steady", "idle")
    with pytest.raises(
        UserError, match=r"beat random play|no cue to scramble|measurably the better"
    ):
        rendered(tmp_path, *agents, measure=measure)
    _, trial, roles = rendered(tmp_path, *agents, measure=measure, scored=False)
    assert (roles, trial.key) == (["first", "second"], None)
