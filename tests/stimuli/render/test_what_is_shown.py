"""A clip shows the end that it was chosen for, and its caption tells only of what it shows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rightreason
from rightreason.stimuli.explanations.summaries.framing import end_shown, first_shown
from rightreason.stimuli.explanations.summaries.selection import Place, window_starts
from rightreason.stimuli.games.atari.catalogue import find_game
from rightreason.stimuli.own_code import FileFunction
from rightreason.stimuli.tasks.identity import identity
from rightreason.study.errors import UserError
from support.games import road
from support.rendering import read_frames

STUDY = """
title = "Driving"
consent.text = "Agree?"
blocks = [{{ name = "b", questions = ["q"], view = "v" }}]
questions = [{{ id = "q", kind = "likert", text = "Safe?", labels = ["no", "yes"] }}]
trials = [{{ id = "t", agent = "mine.py:driver" }}]
clips = {{ seconds = {seconds}, summary = {{ count = 1, episodes = 2 }} }}
views.v = {{ kind = "own", {view} }}
"""
CODE = """
from support.games import road

def driver():
    return road.driver()

def told(agent, steps):
    return f"A drive of {len(steps)} decisions."

def painted(agent, steps):
    return [step.screen // 2 for step in steps]
"""


def rendered(folder, seconds, view):
    (folder / "mine.py").write_text(CODE)
    (folder / "study.toml").write_text(STUDY.format(seconds=seconds, view=view))
    manifest = rightreason.render_study(folder).manifest
    (stimulus,) = manifest.trials["t"].stimuli
    name = stimulus.clips["v"]
    return stimulus, manifest.clips[name], read_frames(folder / "clips" / name)


@pytest.mark.parametrize(("rate", "seconds", "held"), [(2, 3, 2), (10, 0.6, 2), (120, 0.1, 2)])
def test_each_moment_holds_the_crash_that_it_was_chosen_for(tmp_path, rate, seconds, held):
    rightreason.summarize(road.driver(rate), tmp_path, count=2, episodes=4, seconds=seconds)
    crashed = road.crashed(read_frames(tmp_path / "summary.mp4"))
    assert np.count_nonzero(np.diff(np.r_[0, crashed]) == 1) == 2
    assert all(crashed[-held:])


def test_both_branches_of_a_disagreement_show_their_crash(tmp_path):
    agents = road.driver(), road.driver(way=-1)
    rightreason.summarize(
        agents[0], tmp_path, method="disagreements", other=agents[1], count=1, episodes=1
    )
    last = read_frames(tmp_path / "summary.mp4")[-1]
    halves = np.array_split((last[..., 0] > 200) & (last[..., 2] < 60), 2, axis=1)
    assert [half.any() for half in halves] == [True, True]


def test_a_moment_with_no_room_for_the_crash_is_refused(tmp_path):
    with pytest.raises(UserError, match="too short to show both"):
        rightreason.summarize(road.driver(), tmp_path, count=1, episodes=1, seconds=0.5)


def test_own_frames_do_not_hide_the_crash(tmp_path):
    *_, frames = rendered(tmp_path, 3, 'method = "mine.py:painted", summary = "highlights"')
    assert road.crashed(frames) == [False] * 4 + [True] * 2


@pytest.mark.parametrize(
    ("seconds", "caption"),
    [
        (6, "A drive of 10 decisions."),
        (6.5, "A drive of 10 decisions."),
        (7, "1. A drive of 10 decisions.\n2. A drive of 1 decisions."),
    ],
)
def test_a_caption_tells_only_of_games_that_the_clip_reaches(tmp_path, seconds, caption):
    stimulus, clip, frames = rendered(tmp_path, seconds, 'method = "mine.py:told"')
    assert stimulus.captions["v"] == caption
    is_second_game = frames[-1, 8, 8, 2] > 150
    assert len(clip.origin.then) == caption.count("\n") == is_second_game
    assert clip.play.score_end == 10 + is_second_game


def test_a_change_to_an_imported_module_is_another_function(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy\nfrom tools.deep import words\ndef told(): pass"
    )
    (deep := tmp_path / "tools" / "deep").mkdir(parents=True)
    (deep / "words.py").write_text("from . import more")
    versions = []
    for text in ("A = 1", "A = 2", "A = 1"):
        (deep / "more.py").write_text(text)
        versions.append(identity(FileFunction.read(tmp_path / "mine.py", "told")))
    assert versions[0] == versions[2] != versions[1]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=30), st.integers(1, 12), st.data())
def test_a_moment_shows_its_decision_and_counts_none_that_is_out_of_sight(frames, window, data):
    game, room = find_game("pong"), data.draw(st.integers(3, 20))
    traced = {"frames": np.array(frames), "over": np.arange(len(frames)) == len(frames) - 1}
    step = data.draw(st.integers(0, len(frames) - 1))
    place = Place(0, step, int(window_starts(len(frames), window)[step]))
    start = first_shown(game, traced, place, window, room)
    end = end_shown(game, traced, place._replace(start=start), window, room)
    assert place.start <= start <= step < end <= place.start + window
    assert sum(frames[start : end - 1]) < room * game.stride
    assert sum(frames[start : step + 1]) <= room * game.stride
