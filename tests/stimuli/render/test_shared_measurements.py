"""The cache that a user's studies share."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from rightreason import load_agent, render_study
from rightreason.stimuli.play.scoring import UNDISTURBED, Series, score_series
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.stimuli.tasks.shared import SharedCache
from support.games.clock_study import clock_study

STUDY = """
title = "Markers"
consent = { text = "Fine?" }
clips = { seconds = 1, zoom = 1, accept_leaks = ["play"] }
measure = { kind = "shift", changes = { broken = true }, episodes = 10 }
pairs = [{ name = "p", agents = ["minigrid-marker-overfit-1", "minigrid-marker-control-1"] }]
trials = [{ id = "t", pair = "p" }]
blocks = [{ name = "b", questions = ["q"] }]
questions = [{ id = "q", kind = "pick", role = "judgement", text = "Which?" }]
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("RIGHTREASON_CACHE", str(tmp_path / "shared"))
    return tmp_path / "shared"


def play(folder, shared, seeds=range(3)):
    """Each seed's scores, and whether any had to be played."""
    agent, titles = load_agent("minigrid-marker-control-1"), []
    cache = TaskCache(folder, progress=lambda title, *_: titles.append(title), shared=shared)
    wanted = {seed: Series(agent, [seed], 9, UNDISTURBED) for seed in seeds}
    return list(score_series(wanted, partial(cache.results, "")).values()), bool(titles)


def test_a_second_study_plays_no_game_for_its_key(tmp_path, root):
    found = []
    for name in ("first", "second"):
        (folder := tmp_path / name).mkdir()
        (folder / "study.toml").write_text(STUDY)
        titles = {}
        manifest = render_study(folder, progress=partial(lambda d, t, *_: d.setdefault(t), titles))
        found.append((manifest.manifest.measurements, "Measuring the key" in titles))
    assert found == [(found[0][0], True), (found[0][0], False)]


def test_what_a_researchers_code_gives_is_never_shared(tmp_path, root):
    assert render_study(clock_study(tmp_path, "idle", "steady")).manifest.measurements
    assert not root.exists()


def test_a_damaged_or_misnamed_entry_is_played_again(tmp_path):
    shared = SharedCache(tmp_path / "shared")
    scores, _ = play(tmp_path / "a", shared)
    first, second, third = shared.folder.iterdir()
    shutil.copy(first, second)
    third.write_bytes(third.read_bytes()[:-1])
    assert play(tmp_path / "b", shared) == (scores, True)
    assert play(tmp_path / "c", shared) == (scores, False)


def test_another_installation_shares_nothing(tmp_path, monkeypatch):
    play(tmp_path / "a", shared := SharedCache(tmp_path / "shared"))
    monkeypatch.setattr("rightreason.stimuli.tasks.shared._installation", lambda: "other")
    assert play(tmp_path / "b", shared)[1]


def test_a_cache_that_cannot_be_written_costs_nothing(tmp_path):
    (tmp_path / "file").touch()
    assert play(tmp_path / "a", SharedCache(tmp_path / "file/below")) == play(tmp_path / "b", None)


def test_those_unused_the_longest_go(tmp_path):
    shared = SharedCache(tmp_path / "shared", most_files=3)
    play(tmp_path / "a", shared)
    for path in shared.folder.iterdir():
        os.utime(path, (0, 0))
    play(tmp_path / "b", shared, [0, 3, 4])
    assert len(list(shared.folder.iterdir())) == 3
    assert not play(tmp_path / "c", shared, [0, 3, 4])[1]


def test_users_of_one_small_cache_never_get_a_wrong_entry(tmp_path):
    shared = SharedCache(tmp_path, most_files=2)

    def use(number):
        shared.put(name := str(number % 5), name.encode() * 1000)
        shared.trim()
        return shared.get(name) in (b"", name.encode() * 1000)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(use, range(200)))
