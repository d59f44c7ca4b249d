"""Play under Gaussian noise, on what the network sees or on its weights."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.layers import convolutions, layers_of
from rightreason.stimuli.agents.policy import Output, Policy
from rightreason.stimuli.games.gym.masks import mask_entries
from rightreason.study.errors import UserError

NoiseKind = Literal["observation-noise", "weight-noise"]

_STREAM = 2019
"""Keeps the noise apart from the game's own random streams, which have the same seed."""


def noisy(agent: Agent, kind: NoiseKind, level: float, seed: int) -> Agent:
    """The agent for one game under noise. Its teacher, and so its hints, stay as they were."""
    random = np.random.default_rng([seed, _STREAM])
    if kind == "observation-noise":
        if not level:
            return agent  # A wrapped network rounds its sums in another order.
        game = agent.game
        width = agent.environment.mask_width if agent.environment else game.actions
        units = game.layout.noise_scale * ~mask_entries(game.layout, width)
        return replace(agent, network=_NoisyInput(agent.policy, level, random, torch.tensor(units)))
    network = copy.deepcopy(agent.policy)
    layers = noisy_layers(network)
    if not layers:
        raise UserError(
            f"{agent.card.name} has no torch convolutions or linear layers for weight noise to "
            "disturb. Use observation noise."
        )
    for layer in layers:
        layer.weight.data += _gaussian(random, layer.weight.shape, level)
    return replace(agent, network=network)


def noisy_layers(policy: Policy | None) -> Sequence[nn.Conv2d | nn.Linear]:
    """The convolutions, as in Such et al. 2019, or in a network without any, the linear layers."""
    return convolutions(policy) or layers_of(policy, nn.Linear)


@dataclass(frozen=True)
class _NoisyInput:
    policy: Policy
    level: float
    random: np.random.Generator
    units: Tensor

    def initial_memory(self, batch: int) -> Tensor:
        return self.policy.initial_memory(batch)

    def __call__(self, observation: Tensor, memory: Tensor) -> Output:
        # Not clipped: on a black background, clipping would brighten the frame as well.
        noise = _gaussian(self.random, observation.shape, self.level)
        return self.policy(observation + noise * self.units, memory)


def _gaussian(random: np.random.Generator, shape: torch.Size, level: float) -> Tensor:
    return torch.from_numpy(random.standard_normal(tuple(shape), dtype=np.float32)) * level
