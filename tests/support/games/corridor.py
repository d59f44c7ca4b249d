"""A game and agents whose every value and counterfactual is known by construction."""

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

from rightreason.stimuli.agents.agent import Agent

MOVES = ["stay", "flee"]


def _nearer(squares):
    def edit(env):
        env.wolf -= squares

    return edit


class Corridor(gymnasium.Env):
    """A wolf stands 10 squares away, and a clock counts the decisions."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    observation_space = spaces.Box(0, 99, (2,), np.float32)
    action_space = spaces.Discrete(2)
    edits = {f"nearer-{squares}": _nearer(squares) for squares in (9, 1, 5, 3, 7)}  # noqa: RUF012

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wolf, self.clock = 10, 0
        return np.array([self.wolf, self.clock], np.float32), {}

    def step(self, action):
        self.clock += 1
        return np.array([self.wolf, self.clock], np.float32), 0.0, self.clock == 20, False, {}

    def render(self):
        screen = np.zeros((24, 48, 3), np.uint8)
        screen[8:16, 4 * self.wolf : 4 * self.wolf + 4] = 255
        screen[22:, : 2 * self.clock, 1] = 200
        return screen


class Steered(Corridor):
    action_space = spaces.Box(-2, 2, (1,), np.float32)


def wary(distance):
    """Flees a wolf that is nearer than this. Staying is worth 2 in food and 1 in rest."""

    def policy(seen):
        one, near = torch.ones(len(seen)), (seen[:, 0] < distance).float()
        return {
            "food": torch.stack([2 * one, 0 * one], 1),
            "rest": torch.stack([one, -distance / 4 * one], 1),
            "safety": torch.stack([-9 * near, 0 * one], 1),
        }

    return Agent.from_gymnasium(Corridor, policy, outputs="q-values", action_names=MOVES)


def timid():
    return wary(8)


def bold():
    return wary(4)


def other():
    return wary(6)


def fearless():
    return wary(0)


def gambler():
    def policy(seen):
        return torch.tensor([[3.0, 1.0]]).log().expand(len(seen), 2)

    return Agent.from_gymnasium(Corridor, policy, action_names=MOVES, outputs="logits")


def steerer():
    return Agent.from_gymnasium(Steered, lambda seen: seen[:, :1] / -10, action_names=["force"])
