"""The manual's recipes for a researcher's own code, run as they are written."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import rightreason
from support.manual import TaskPage, run_here


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(page, function, file):
    """The page, once its block that defines `function` is in `file`."""
    page = TaskPage(f"reference/{page}")
    (code,) = [block for block in page.blocks("python") if f"def {function}(" in block]
    Path(file).write_text(code, encoding="utf-8")
    return page


def test_an_own_saliency_method_marks_only_what_is_lit():
    page = saved("saliency", "gradient_times_input", "mine.py")
    (line,) = [line for line in page.lines if "mine.py" in line]
    run_here(f"{line} --no-video")
    with np.load("explained/rollout.npz") as rollout:
        scores, frames = rollout["actor"], rollout["observation"][:, -1]
    assert scores[frames > 0].any() and not scores[frames == 0].any()


def test_an_own_network_plays_on_the_emulator():
    saved("agents", "linear", "linear.py")
    agent = rightreason.load_agent("linear.py:linear")
    assert len(rightreason.evaluate(agent, episodes=2, max_steps=5).scores) == 2


def test_an_own_edit_leaves_one_life():
    saved("audit", "last_life", "mine.py")
    episode = rightreason.Episode(rightreason.load_agent("breakout-control-1"), seed=0)
    usual, edited = rightreason.intervene(episode, "mine.py:last_life", 3)
    assert (usual[-1].lives, edited[-1].lives) == (5, 1)


def test_an_own_explanation_names_the_commonest_action():
    saved("explanations", "favourite", "mine.py")
    agent = rightreason.load_agent("meadow-apples")
    first, *others = rightreason.Episode(agent, seed=0).play(20)
    other = next(step for step in others if step.action != first.action)
    text = runpy.run_path("mine.py")["favourite"](agent, [other, first, first])
    assert text == f"It mostly chose {agent.game.action_names[first.action]}."


def test_three_agents_are_compared():
    line = TaskPage("reference/compare").lines[0]
    run_here(f"{line} --parts observation-noise --observation-noise 1 --episodes 2 --max-steps 5")
    results = json.loads(Path("comparison/results.json").read_text(encoding="utf-8"))
    assert len(results["observation_noise"]) == 3 and Path("comparison/report.html").is_file()
