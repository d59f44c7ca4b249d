"""Saliency drawn round the objects of a toy, whose agent heeds only one of them."""

import gymnasium
import numpy as np
import pytest
import torch

import rightreason
from rightreason.study.errors import UserError
from support.rendering import read_frames

ROWS = (30, 90)


class Boats(gymnasium.Env):
    """Two boats sail ten pixels a step, each in its row. The water is all that is drawn."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space = gymnasium.spaces.Box(0, 999, (2, 1))
    action_space = gymnasium.spaces.Discrete(2)
    action_names = ("wait", "sail")

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 20
        return np.float32([[self.x]] * 2), {}

    def step(self, action):
        self.x += 10
        return np.float32([[self.x]] * 2), 0, self.x >= 700, False, {}

    def render(self):
        screen = np.zeros((120, 390, 3), np.uint8)
        screen[-2:] = 90
        return screen


class Skip(gymnasium.Wrapper):
    def step(self, action):
        return [self.env.step(action) for _ in range(4)][-1]


def sailor(place):
    def logits(seen):
        return torch.cat([seen[:, 1] / 100, 0 * seen[:, 1]], 1)

    return rightreason.Agent.from_gymnasium(
        lambda: Skip(Boats()), logits, outputs="logits", feature_place=place
    )


def centres(agent, folder, steps):
    rightreason.explain(agent, folder, steps=steps)
    return [
        np.argwhere(each[:110].max(2) > 40).mean(0) for each in read_frames(folder / "clip.mp4")
    ]


def test_the_ring_follows_the_heeded_object_through_skipped_frames(tmp_path):
    agent = sailor(lambda env, boat: lambda: (env.x, ROWS[boat]))
    expected = [(ROWS[1], 20 + 10 * frame) for frame in range(8)]
    assert np.array(centres(agent, tmp_path, 2)) == pytest.approx(np.array(expected), abs=1)
    assert agent.game.action_names == ["wait", "sail"]


def test_a_plain_place_stays_for_its_decision_and_one_out_of_sight_is_at_the_edge(tmp_path):
    agent = sailor(lambda env, boat: (env.x * 10, ROWS[boat]) if boat else None)
    across = [x for _, x in centres(agent, tmp_path, 2)]
    assert across[:4] == pytest.approx([200] * 4, abs=1) and min(across[4:]) > 375


@pytest.mark.parametrize(
    ("place", "message"),
    [(lambda env, boat: 3, r"must give \(x, y\)"), (lambda env, boat: env.boats, "boats")],
)
def test_a_faulty_function_is_named_at_once(place, message):
    with pytest.raises(UserError, match=f"(?s)feature_place.*{message}"):
        sailor(place)
