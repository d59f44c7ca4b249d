"""A drive that ends in a crash, which only the game's last frame shows."""

import gymnasium
import numpy as np
from gymnasium import spaces

import rightreason

CRASH = 10


class Road(gymnasium.Env):
    """The screen's green counts the steps. It is red after the crash."""

    observation_space = spaces.Box(0, 100, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, rate=2, render_mode=None):
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": rate}
        self.render_mode, self.time = render_mode, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.float32([0]), {}

    def step(self, action):
        self.time += 1
        return np.float32([self.time]), 1.0, self.time == CRASH, False, {}

    def render(self):
        screen = np.zeros((32, 32, 3), np.uint8)
        screen[:24] = (255, 0, 0) if self.time == CRASH else (0, 20 + 20 * self.time, 200)
        return screen


def driver(rate=2, way=1):
    """The nearer the crash, the more its choice matters."""

    def values(time):
        return time.expand(-1, 2) * time.new_tensor([way, -way])

    return rightreason.Agent.from_gymnasium(
        lambda: Road(rate), values, outputs="q-values", name=f"driver {way}"
    )


def crashed(frames, column=8):
    """Whether each frame shows the crash."""
    return [bool(red > 200 and blue < 60) for red, _, blue in frames[:, 8, column]]
