"""By default the key is not in plain sight, and a leak that is measured stops `render`."""

import shutil

import numpy as np
import pytest

from rightreason import check_study, load_agent, load_manifest, load_study, render_study
from rightreason.stimuli.games.atari.scoreboard import find_scoreboard
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.play.stretch import Stretch
from rightreason.stimuli.render.keys.leaks import find_leaks
from rightreason.study.errors import UserError
from rightreason.study.manifest import Clip, Manifest, Rendered, TrialKey, verify_clips
from rightreason.study.manifest.provenance import Origin, Play
from rightreason.study.spec.stimuli import Clips, Matching
from rightreason.study.spec.study import Study
from support.games.clock_study import clock_study
from support.manual import ROOT
from support.rendering import read_frames
from support.studies import designs_study, edit_study, start_study

RELEASED = ROOT / "tests" / "db" / "formats" / "d1d4184"
SMALLEST = {
    "title": "T",
    "consent": {"text": "Fine?"},
    "pairs": [{"name": "p", "agents": ["a", "b"]}],
    "trials": [{"id": "t", "pair": "p"}],
    "blocks": [{"name": "b", "questions": ["q"]}],
    "questions": [{"id": "q", "kind": "pick", "text": "Which?"}],
}
BREAKOUT = """
title = "Breakout"
consent = { text = "Fine?" }
pairs = [{ name = "p", agents = ["breakout-overfit-1", "breakout-control-1"], key = "breakout-control-1" }]
trials = [{ id = "t", pair = "p" }]
blocks = [{ name = "b", questions = ["q"] }]
questions = [{ id = "q", kind = "pick", role = "judgement", text = "Which?" }]
[clips]
seconds = 1
zoom = 1
matching.latest_start = 2
"""  # noqa: E501
DIGITS = np.s_[..., 5:15, 30:112, :]


@pytest.mark.parametrize(
    ("clips", "version", "stimulus_version"),
    [
        ({}, "c2745571f75bba69", "c788e54b30a342dd"),
        ({"hints": "true"}, "c2745571f75bba69", "c788e54b30a342dd"),
        ({"hints": "own"}, "7a5ec7edea71e71b", "389d4b2a80d31d48"),
        ({"hints": "random"}, "b056176c9d9db1ae", "76a3329a690381a6"),
        ({"seconds": 3}, "84e7217e1b93c745", "ae07cd0393c74897"),
        ({"seconds": 3, "hints": "true"}, "84e7217e1b93c745", "ae07cd0393c74897"),
        ({"seconds": 3, "hints": "own"}, "c5917cc394e297c6", "a1e82c7b9aad5d84"),
    ],
)
def test_released_files_keep_their_hashes_also_when_stored(clips, version, stimulus_version):
    study = Study.model_validate(SMALLEST | {"clips": clips})
    accepting = Study.model_validate(SMALLEST | {"clips": clips | {"accept_leaks": ["play"]}})
    stored_then = study.model_dump(mode="json")
    stored_then["clips"].setdefault("hints", "true")
    stored = Study.model_validate_json(study.model_dump_json()), Study.model_validate(stored_then)
    for each in (study, accepting, *stored):
        assert (each.version, each.stimulus_version) == (version, stimulus_version)


def test_a_fresh_render_shows_own_hints_and_no_score(tmp_path):
    assert (Clips().hints, Clips().scoreboard) == ("own", "hidden")
    (tmp_path / "study.toml").write_text(BREAKOUT)
    manifest = render_study(tmp_path).manifest
    assert (manifest.hints, manifest.hides_score) == ("own", True)
    assert "score" not in manifest.giveaways
    for side in manifest.trials["t"].stimuli:
        assert read_frames(tmp_path / "clips" / side.clips["plain"])[DIGITS].max() < 30

    # This has the same hashes, and yet other clips.
    edit_study(tmp_path, append='scoreboard = "shown"')
    with pytest.raises(UserError, match="changed since the last render"):
        verify_clips(tmp_path, manifest, load_study(tmp_path))
    side = render_study(tmp_path).manifest.trials["t"].stimuli[0]
    assert read_frames(tmp_path / "clips" / side.clips["plain"])[DIGITS].max() > 100
    edit_study(tmp_path, {'scoreboard = "shown"': ""})
    assert render_study(tmp_path).manifest == manifest


def test_true_hints_stop_a_render_of_one_trial_unless_accepted(tmp_path):
    (tmp_path / "study.toml").write_text(BREAKOUT.replace("seconds = 1", "seconds = 8"))
    edit_study(tmp_path, append='hints = "true"')
    with pytest.raises(UserError, match=r'cue agreement predicts the key.*hints = "own"'):
        render_study(tmp_path)
    assert not (tmp_path / "clips" / "manifest.json").exists()
    edit_study(tmp_path, append='accept_leaks = ["hints"]')
    result = render_study(tmp_path)
    assert result.manifest.hints == "true" and "cue agreement" in result.warnings[0]


def test_a_released_study_is_rendered_again_as_people_saw_it(tmp_path):
    old = shutil.copytree(RELEASED, tmp_path / "old")
    before = load_manifest(old)
    assert (before.hints, before.hides_score) == ("true", False)
    result = render_study(old)
    assert result.manifest.settings == {} and any("true hints" in w for w in result.warnings)
    for name in ("breakout-1", "breakout-2"):
        then, now = (
            [(each.clips[file].origin, each.clips[file].play) for file in side.clips.values()]
            for each in (before, result.manifest)
            for side in each.trials[name].stimuli[:1]
        )
        assert now == then


@pytest.mark.parametrize(
    ("name", "digits", "field"),
    [
        ("breakout-expert", (5, 15), (17, 210)),
        ("pong-expert", (1, 21), (24, 210)),
        ("space-invaders-expert", (10, 20), (22, 210)),
        ("ms-pacman-expert", (187, 194), (0, 172)),
    ],
)
def test_the_cover_hides_the_digits_from_people_alone(name, digits, field):
    agent = load_agent(name)
    top, bottom = find_scoreboard(agent.card.game)["score"].rows
    assert top <= digits[0] and digits[1] <= bottom
    bare, covered = (
        list(Stretch.play(Player(name, agent, hides_scoreboard=hides), 0, 2, 30).replay())[-1]
        for hides in (False, True)
    )
    assert bare.observation.equal(covered.observation)
    assert np.array_equal(bare.film[0][slice(*field)], covered.film[0][slice(*field)])
    shades = [np.ptp(each.film[0][slice(*digits)], axis=(0, 1)).max() for each in (bare, covered)]
    assert shades[0] > 0 == shades[1]


def test_stills_are_measured_by_the_score_that_they_show(tmp_path):
    changes = {"overfit-1": "ppo-at-0", "-control-1": "-ppo"}
    changes['name = "b",'] = 'name = "b", view = "stills",'
    text = BREAKOUT + "summary = { count = 3, episodes = 1, max_steps = 400 }\n"
    text += '[views.stills]\nsummary = "random"\ngallery = true\n'
    for old, new in changes.items():
        text = text.replace(old, new)
    (tmp_path / "study.toml").write_text(text)
    manifest = render_study(tmp_path).manifest
    for side in manifest.trials["t"].stimuli:
        clip, player = manifest.clips[side.clips["stills"]], Player.of(load_agent(side.agent))
        last = clip.origin.then[-1]
        *_, step = player.start(last.seed).play(last.start)
        assert clip.play.score_end == step.score
    edit_study(tmp_path, {"zoom = 1": 'zoom = 1\nscoreboard = "shown"'})
    with pytest.raises(UserError, match=r'on screen predicts the key.*scoreboard = "hidden"'):
        render_study(tmp_path)


def manifest_of(looks):
    """Each of `looks` is the score and the flicker on the right side, and then on the wrong one."""
    trials, clips = {}, {}
    origin = Origin(agent="a", agent_sha256="", game="pong", seed=0, start=0, steps=200)
    for at, sides in enumerate(looks):
        for role, (score, flicker) in zip("rw", sides, strict=True):
            lives = {"lives_start": 5, "lives_end": 5}
            play = Play(score_start=0, score_end=score, cue_flicker=flicker, **lives)
            clips[f"{role}{at}"] = Clip(sha256="", width=1, height=1, origin=origin, play=play)
        stimuli = [Rendered(role=r, agent="a", clips={"plain": f"{r}{at}"}) for r in "rw"]
        trials[str(at)] = TrialKey(key="r", stimuli=stimuli)
    return Manifest(stimulus_version="", trials=trials, clips=clips, device_clip="")


@pytest.mark.parametrize("trials", [1, 4, 6, 10, 30])
def test_matched_play_is_hardly_ever_refused(trials):
    random = np.random.default_rng(0)
    studies = (manifest_of(random.random((trials, 2, 2)) * (2, 0.3)) for _ in range(200))
    assert sum(bool(find_leaks(each, Matching(), len, ["a"])) for each in studies) <= 2


@pytest.mark.parametrize(
    ("trial", "count", "kinds"),
    [
        (((9, 0.5), (1, 0.5)), 1, {"score"}),
        (((1, 0.5), (9, 0.5)), 6, {"score", "play"}),
        (((2, 0.5), (1, 0.5)), 10, {"play"}),
        (((1, 0.8), (1, 0.5)), 10, {"hints"}),
        (((1, 0.51), (1, 0.5)), 10, set()),
    ],
)
def test_a_gap_that_keeps_its_direction_is_a_leak(trial, count, kinds):
    found = find_leaks(manifest_of([trial] * count), Matching(), len, ["a"])
    assert {each.kind for each in found} == kinds


def test_play_that_breaks_the_matching_rule_is_not_used(tmp_path):
    clock_study(tmp_path, "steady", "idle", pair='key = "clock.py:steady"')
    edit_study(tmp_path, {"zoom = 1": "zoom = 1, matching.candidates = 2"})
    with pytest.raises(UserError, match="never have scores and lives as close"):
        render_study(tmp_path)


def test_check_refuses_sides_with_other_hints_and_a_sham_that_reads_otherwise(tmp_path):
    start_study(tmp_path, "six-pairs")
    twice = '"breakout-augmented-1-control", "breakout-augmented-1-control"'
    other = '"breakout-augmented-1-control", "breakout-augmented-2-control"'
    edit_study(tmp_path, {twice: other}, '[views.mute]\nmethod = "jacobian"\nsham = true')
    found = [problem.key for problem in check_study(tmp_path).problems]
    assert found == ["pairs[controls].agents", "views.mute.legend"]
    assert load_study(tmp_path)


def test_check_refuses_a_trial_whose_key_has_been_shown(tmp_path):
    designs_study(tmp_path, {'["edited"]': '["edited", "move-1"]'}, rendered=False)
    (problem,) = check_study(tmp_path).problems
    assert "whose key 'predict' has shown" in problem.message


def test_one_agent_on_both_sides_is_summarised_from_other_games(tmp_path):
    views = {"top": 'summary = "highlights"'}
    clock_study(tmp_path, "steady", "steady", pair="null = true", views=views)
    manifest = render_study(tmp_path).manifest
    sides = manifest.trials["trial"].stimuli
    assert len({manifest.clips[side.clips["top"]].origin.seed for side in sides}) == 2
