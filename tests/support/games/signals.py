"""A toy game whose every right answer follows from its seed. Studies name this file's agents."""

import gymnasium
import numpy as np
import torch

import rightreason

ACTIONS = ["red", "green", "blue"]
RATE, TIME_LIMIT = 10, 40


def script(seed):
    """Each step's signal, the step that pays a point, and the step that ends the game."""
    random = np.random.default_rng([seed, 7])
    # Red is the usual signal, so moments taken as they come would favour it.
    signals = random.choice(3, TIME_LIMIT + 1, p=[0.7, 0.2, 0.1])
    return signals, int(random.integers(10, 25)), int(random.integers(25, 50))


class Signals(gymnasium.Env):
    """The screen has the colour of the signal, and a mark for the last action.

    `press` is a way to earn more, and to die sooner.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE}  # noqa: RUF012
    render_mode = "rgb_array"
    observation_space = gymnasium.spaces.Box(0, 1, (3,))
    action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        (self.signals, self.pays, self.ends), self.time, self.last = script(seed), 0, 0
        return self.observe(), {}

    def observe(self):
        return np.eye(3, dtype=np.float32)[self.signals[self.time]]

    def step(self, action):
        presses = action == len(ACTIONS)
        reward, ended = (self.time == self.pays) + presses, self.time >= self.ends - 15 * presses
        self.time, self.last = self.time + 1, action
        return self.observe(), float(reward), bool(ended), self.time == TIME_LIMIT, {}

    def render(self):
        screen = np.tile((255 * self.observe()).astype(np.uint8), (32, 32, 1))
        screen[-4:, 8 * self.last :][:, : 1 + self.time % 8] = 0
        return screen


def _agent(weights, bias):
    layer = torch.nn.Linear(3, 4)
    layer.weight.data, layer.bias.data = weights, torch.tensor([0, 0, 0, bias])
    names = [*ACTIONS, "press"]
    return rightreason.Agent.from_gymnasium(
        Signals, layer, greedy=True, action_names=names, outputs="logits"
    )


def follower():
    """Names the colour of the screen."""
    return _agent(torch.eye(4, 3), 0.0)


def presser():
    return _agent(torch.eye(4, 3), 2.0)
