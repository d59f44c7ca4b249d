"""Tiny Gymnasium environments whose right answers are known."""

import gymnasium
import numpy as np
from gymnasium import spaces

SIDE, CELL = 6, 8


class Chase(gymnasium.Env):
    """Move a white block under a red one. `sight` chooses what is observed."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    action_space = spaces.Discrete(3)

    def __init__(self, sight="vector", render_mode=None):
        self.sight, self.render_mode, self.me, self.goal = SIGHTS[sight], render_mode, 0, 0
        self.observation_space = space_of(self.sight(self))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        (self.me, self.goal), self.steps = self.np_random.integers(SIDE, size=2), 0
        return self.sight(self), {}

    def step(self, action):
        self.me, self.steps = np.clip(self.me + action - 1, 0, SIDE - 1), self.steps + 1
        reward = -float(abs(self.me - self.goal))
        self.goal = self.np_random.integers(SIDE)
        return self.sight(self), reward, False, self.steps == 12, {}

    def action_masks(self):
        return np.array([self.me > 0, self.goal % 2, self.me < SIDE - 1], dtype=bool)

    def render(self):
        cells = np.zeros((SIDE - 1, SIDE, 3), np.uint8)
        cells[0, self.goal], cells[-1, self.me] = (255, 0, 0), 255
        return cells.repeat(CELL, 0).repeat(CELL, 1)


def _vector(env):
    return np.array([env.me, env.goal], np.float32)


SIGHTS = {
    "vector": _vector,
    "discrete": lambda env: int(env.me * SIDE + env.goal),
    "colour": Chase.render,
    "channels first": lambda env: env.render().transpose(2, 0, 1),
    "grey": lambda env: env.render()[..., :1],
    "upside down": lambda env: env.render()[::-1].copy(),
    "dict": lambda env: {"picture": env.render(), "place": _vector(env), "goal": int(env.goal)},
}


def space_of(seen):
    if isinstance(seen, dict):
        return spaces.Dict({key: space_of(each) for key, each in seen.items()})
    if isinstance(seen, int):
        return spaces.Discrete(SIDE**2)
    return spaces.Box(0, 255 if seen.dtype == np.uint8 else SIDE, seen.shape, seen.dtype)
