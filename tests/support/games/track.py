"""A walker on a track. The seed sets its start and the weather, and its moves do the rest."""

import gymnasium
import numpy as np
import torch

import rightreason

MOVES = {"back": -1, "rest": 0, "walk": 1, "jump": 3}
LENGTH, STEPS = 64, 24


def start(seed):
    """Its square, and the weather, which matters to nothing."""
    random = np.random.default_rng([seed, 3])
    return int(random.integers(2, 14)), float(random.random())


class Track(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    observation_space = gymnasium.spaces.Box(-99, 199, (2,))
    action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        (self.square, self.weather), self.time = start(seed), 0
        return np.float32([self.square, self.weather]), {}

    def step(self, action):
        move = [*MOVES.values()][action]
        self.square, self.time = self.square + move, self.time + 1
        return np.float32([self.square, self.weather]), move, False, self.time == STEPS, {}

    def render(self):
        screen = np.full((40, LENGTH, 3), (0, 0, 40 + int(99 * self.weather)), np.uint8)
        screen[10:30, self.square % LENGTH] = 255
        return screen


class Fenced(Track):
    def action_masks(self):
        return np.array([True, True, True, False])


class Calm(Track):
    """Games differ only in where they start, so each passes through the others' states."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.weather = 0.0
        return np.float32([self.square, self.weather]), {}


class Unvaried(Track):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=0)


def _agent(game, policy, outputs="q-values"):
    return rightreason.Agent.from_gymnasium(game, policy, outputs=outputs, action_names=[*MOVES])


def walker(game=Track):
    """It likes walking best, then jumping, then going back."""
    return _agent(game, lambda seen: torch.tensor([1.0, 0, 3, 2]).expand(len(seen), 4))


def sleeper(game=Track):
    """It gives only its action."""
    return _agent(game, lambda seen: torch.ones(len(seen)), "actions")


def networked():
    """A walker whose hidden layer holds its square, and nothing of the weather."""
    hidden, head = torch.nn.Linear(2, 1, bias=False), torch.nn.Linear(1, 4)
    hidden.weight.data = torch.tensor([[1.0, 0]])
    head.weight.data, head.bias.data = torch.zeros(4, 1), torch.tensor([1.0, 0, 3, 2])
    return _agent(Track, torch.nn.Sequential(hidden, head))


def hopper(game=Track):
    """It jumps from every fifth square, and otherwise walks."""

    def policy(seen):
        values = torch.tensor([1.0, 0, 3, 2]).repeat(len(seen), 1)
        values[seen[:, 0] % 5 == 0, 3] = 9
        return values

    return _agent(game, policy)


def unvaried():
    return hopper(Unvaried)
