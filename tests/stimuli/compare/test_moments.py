"""What the explorer computes, and the lines that it gives for study.toml."""

import tomllib
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rightreason.app.explorer.lines import trial_lines
from rightreason.app.explorer.scene import SceneRequest, build_scene
from rightreason.stimuli.agents.agent import load_agent
from rightreason.stimuli.agents.saving import save_agent
from rightreason.stimuli.compare.timeline import play_timeline
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.play.stretch import Stretch
from rightreason.stimuli.render.check import check_study
from rightreason.stimuli.render.pipeline import render_study
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.spec.stimuli import Pair, View
from rightreason.study.spec.trials import Trial
from support.networks import random_agent
from support.pictures import from_data_uri
from support.rendering import quick_study, read_frames
from support.studies import edit_study, start_study

PAIR = ("breakout-control-1", "breakout-overfit-1")
AGENT, JACOBIAN = random_agent(), View(method="jacobian")


def test_copied_lines_pass_check_and_render_that_very_moment(tmp_path):
    settings = {
        'hints = "own"': 'hints = "random"\naccept_leaks = ["hints"]',
        '"perturbation"': '"edges"',
    }
    folder = quick_study(tmp_path, replace=settings)
    request = SceneRequest(PAIR, seed=7, start=50, steps=4, method="edges", snapshots=False)
    scene = build_scene(request, folder, load_study(folder))
    moment = scene["moments"][0]
    assert moment["setup"] == ""
    edit_study(
        folder, {'[[trials]]\nid = "breakout"\npair = "breakout-1"': ""}, moment["trials"][2]
    )
    assert check_study(folder).problems == []

    manifest = render_study(folder).manifest
    (trial,) = manifest.trials.values()
    for player in scene["players"]:
        (shown,) = (each for each in trial.stimuli if each.agent == player["name"])
        origin = manifest.clips[shown.clips["plain"]].origin
        assert (origin.seed, origin.start) == (7, 52)
        first = read_frames(folder / "clips" / shown.clips["plain"])[0, ::2, ::2]
        errors = [np.square(first - from_data_uri(frame)).mean() for frame in player["frames"]]
        assert np.argmin(errors) == 2


@pytest.mark.parametrize("template", ["one-pair", "six-pairs"])
@pytest.mark.parametrize("with_study", [True, False])
def test_lines_for_a_new_pair_and_for_one_agent_pass_check(tmp_path, template, with_study):
    start_study(tmp_path, template)
    # Only one of the two has hints.
    edit_study(tmp_path, {'hints = "own"': 'hints = "own"\naccept_leaks = ["hints"]'})
    own = save_agent(random_agent(name="my agent"), tmp_path / "my agent")
    agents = {"my agent": own, PAIR[0]: load_agent(PAIR[0])}
    study = load_study(tmp_path) if with_study else None
    both = trial_lines(agents, 1, 20, JACOBIAN, study)
    later = trial_lines(agents, 1, 21, JACOBIAN, study)
    alone = trial_lines({"my agent": own}, 1, 20, JACOBIAN, study)
    edit_study(tmp_path, append=both.setup + both.trial + later.trial + alone.trial)
    checked = check_study(tmp_path)
    assert checked.problems == []
    # A battery needs no cue, so it applies to these two as well.
    measure = checked.study.pairs[-1].measure or checked.study.measure
    has_battery = with_study and template == "six-pairs"
    assert measure.kind == ("battery" if has_battery else "observation-noise")
    assert trial_lines(agents, 1, 20, JACOBIAN, checked.study).setup == ""


@given(st.lists(st.text(min_size=1, max_size=90), min_size=2, max_size=2, unique=True))
def test_any_folder_and_name_make_valid_lines(names):
    agents = {
        name: replace(AGENT, card=AGENT.card.model_copy(update={"name": name})) for name in names
    }
    document = tomllib.loads("".join(trial_lines(agents, 2**31 - 1, 100_000, JACOBIAN, None)))
    pair = Pair(**document["pairs"][0])
    assert pair.agents == tuple(names) and Trial(**document["trials"][0]).pair == pair.name


def test_a_snapshot_sees_the_players_frames_with_its_own_memory():
    player, viewer = random_agent(), random_agent(seed=1)
    game = list(Episode(player, 2).play(6))
    memory = viewer.policy.initial_memory(1)
    for step in game:
        logits, _, memory = viewer.policy(step.observation[None], memory)
    stretch = Stretch.play(Player.of(player), 2, 3, start=3)
    seen = list(stretch.seen_by(viewer))
    assert [step.index for step in seen] == [3, 4, 5]
    assert np.array_equal(seen[-1].screen, game[-1].screen)
    assert torch.equal(seen[-1].logits, logits[0])
    torch.testing.assert_close(next(stretch.seen_by(player)).memory, game[3].memory)


def test_a_stretch_knows_where_its_game_ends():
    agent = random_agent("gru")
    end = len(list(Episode(agent, 0).play()))
    timeline = play_timeline(Player.of(agent), 0, end - 3, 10, beyond=0)
    assert (len(timeline.steps), timeline.end) == (3, end)
    assert play_timeline(Player.of(agent), 0, 0, 2, beyond=5).end is None
    with pytest.raises(UserError, match=f"ends after {end} decisions"):
        play_timeline(Player.of(agent), 0, end, 10, beyond=0)
