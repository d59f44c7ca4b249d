"""Environments from their own packages give the scores of their library's loop, and a picture."""

import runpy
from pathlib import Path

import pytest

from rightreason import Agent, Episode, evaluate

SUITE = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "playing.py"))


@pytest.mark.parametrize("name", SUITE["QUICK"])
def test_a_game_is_the_one_that_the_library_plays(name):
    case = SUITE["CASES"][name]
    agent = Agent.from_gymnasium(case.make, model := case.model())
    assert evaluate(agent, 1).scores == pytest.approx(SUITE["own_loop"](model, case.make, 1))
    frames = [frame for step in Episode(agent, 0).play(3, film=True) for frame in step.film]
    assert all(frame.std() > 10 for frame in frames)
