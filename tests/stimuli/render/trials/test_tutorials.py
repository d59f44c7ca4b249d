"""A tutorial's level follows the researcher's own environment."""

import gymnasium
import pytest
from PIL import Image

import rightreason

STUDY = """title = "Moves"
consent = { text = "You agree." }
trials = [{ id = "one", stimuli = [{ file = "picture.png" }] }]
blocks = [{ name = "main", questions = ["play"] }]
questions = [{ id = "play", kind = "route", text = "Play.", environment = "corridor:Corridor-v0" }]
"""
CORRIDOR = """
import gymnasium
import numpy as np
from paint import WALKER

class Corridor(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}
    observation_space, action_space = gymnasium.spaces.Discrete(9), gymnasium.spaces.Discrete(2)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return 0, {}

    def step(self, action):
        self.at += int(action)
        return self.at, 0.0, self.at == 3, False, {}

    def render(self):
        screen = np.zeros((16, 144, 3), np.uint8)
        screen[:, 16 * self.at : 16 * self.at + 16, "rgb".index(WALKER)] = 255
        return screen

gymnasium.register("Corridor-v0", Corridor)
"""


@pytest.fixture
def folder(tmp_path):
    Image.new("RGB", (64, 16)).save(tmp_path / "picture.png")
    for name, text in (
        ("study.toml", STUDY),
        ("corridor.py", CORRIDOR),
        ("paint.py", 'WALKER = "r"'),
    ):
        (tmp_path / name).write_text(text)
    yield tmp_path
    gymnasium.registry.pop("Corridor-v0", None)


def rendered(folder):
    """The level's states, the hash of its pictures, and whether it had to be expanded."""
    titles = []
    manifest = rightreason.render_study(folder, progress=lambda t, *_: titles.append(t)).manifest
    level = manifest.levels["play"]
    states = len(level.table.splitlines())
    return states, manifest.clips[level.file].sha256, "Expanding levels" in titles


def test_a_level_is_expanded_again_only_when_its_environment_is_edited(folder):
    states, pictures, expanded = rendered(folder)
    assert expanded
    assert rendered(folder) == (states, pictures, False)

    (folder / "paint.py").write_text('WALKER = "g"  # Only the pictures change.')
    same, repainted, _ = rendered(folder)
    assert (same, repainted != pictures) == (states, True)

    (folder / "corridor.py").write_text(CORRIDOR.replace("== 3", "== 3 + 2"))
    assert rendered(folder)[0] == states + 2
