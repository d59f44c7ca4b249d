"""Toy policies whose saliency is known, and decisions to ask them about."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.networks import build_network
from rightreason.stimuli.agents.policy import Output
from rightreason.stimuli.games.preprocessing import FOUR_FRAMES, Preprocessing, as_observation
from rightreason.stimuli.play.episode import Step

# Screen rows and columns of three white squares.
ACTOR_SPOT, CRITIC_SPOT, DECOY_SPOT = (76, 121), (156, 31), (156, 121)


def square(spot, reach=3):
    return slice(spot[0] - reach, spot[0] + reach), slice(spot[1] - reach, spot[1] + reach)


def screen_with(*spots):
    screen = np.zeros((210, 160, 3), dtype=np.uint8)
    for spot in spots:
        screen[square(spot)] = 255
    return screen


class Watcher(nn.Module):
    """Its first logit reads one square of the newest frame, and its value another."""

    def __init__(self, preprocessing):
        super().__init__()
        seen = [preprocessing.shrink(screen_with(spot)) for spot in (ACTOR_SPOT, CRITIC_SPOT)]
        weights = torch.from_numpy(as_observation(np.stack(seen)))
        self.register_buffer("weights", 2 * weights / weights.sum((1, 2), keepdim=True))

    def initial_memory(self, batch):
        return torch.zeros(batch, 0)

    def forward(self, observation, memory):
        first, value = torch.einsum("byx,hyx->hb", observation[:, -1], self.weights)
        return Output(first[:, None] * torch.eye(4)[0], value, memory)


def watcher(preprocessing):
    return Agent.from_policy(Watcher(preprocessing), "breakout", preprocessing)


def untrained(architecture, seed=0):
    """With weights large enough for a blur to stand well clear of rounding error."""
    torch.manual_seed(seed)
    network = build_network(architecture, 4).requires_grad_(False)
    for weight in network.parameters():
        weight *= 2.5
    network.centre.uniform_(0, 0.5)
    network.gain.fill_(2)
    preprocessing = FOUR_FRAMES if architecture.startswith("four") else Preprocessing()
    return Agent.from_policy(network, "breakout", preprocessing)


def step_on(agent, screen):
    preprocessing = agent.card.preprocessing
    frames = np.stack([preprocessing.shrink(screen)] * preprocessing.stack)
    observation = torch.from_numpy(as_observation(frames))
    unused = ("ram", "logits", "value", "advice", "hint", "action", "reward", "score", "lives")
    return Step(
        seed=0,
        index=0,
        screen=screen,
        observation=observation,
        previous=observation,
        memory=agent.policy.initial_memory(1)[0],
        frames=1,
        film=[],
        **dict.fromkeys(unused),
    )


def noisy_step(agent, seed=0):
    """Noise reaches every border, and differs between stacked frames."""
    step, random = step_on(agent, screen_with()), torch.Generator().manual_seed(seed)
    return replace(
        step,
        observation=torch.rand(step.observation.shape, generator=random),
        memory=torch.rand(step.memory.shape, generator=random) - 0.5,
    )


def assert_close(found, expected, of_peak=1e-4):
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.shape == expected.shape
    assert np.abs(expected).max() > 0
    assert np.abs(found - expected).max() <= of_peak * np.abs(expected).max()
