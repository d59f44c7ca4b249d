"""Two doors, and a lamp over the right one. Which test exposes whom is known by construction."""

import gymnasium
import numpy as np
from gymnasium import spaces

import rightreason

MOVES = 4


class Lamps(gymnasium.Env):
    """It observes the open door and the lit one. The screen turns green or red as a game ends."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space = spaces.Box(0, 1, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, lit=True, faults=0.9, render_mode=None):
        self.render_mode, self.faults, self.wall = render_mode, 0 if lit else faults, 0
        self.edits = {"repaint": lambda game: setattr(game, "wall", 200)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.colour, self.door = 0, (0, 0, 0), self.np_random.integers(2)
        self.lamp = self.door ^ (self.np_random.random() < self.faults)
        return np.float32([self.door, self.lamp]), {}

    def step(self, action):
        self.time += 1
        is_over, is_right = self.time == MOVES, action == self.door
        if is_over:
            self.colour = (0, 255, 0) if is_right else (255, 0, 0)
        return np.float32([self.door, self.lamp]), float(is_over and is_right), is_over, False, {}

    def render(self):
        screen = np.full((32, 32, 3), self.colour, np.uint8)
        screen[24:] = (40, 40, self.wall)
        return screen


def _following(feature, sign=1):
    def values(seen):
        return sign * (seen[:, [feature]] * seen.new_tensor([0, 2]) + seen.new_tensor([1, 0]))

    return rightreason.Agent.from_gymnasium(Lamps, values, outputs="q-values")


def follows_door():
    return _following(0)


def shuns_door():
    return _following(0, -1)


def follows_lamp():
    return _following(1)
