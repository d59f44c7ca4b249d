"""One game as arrays, with a row for each decision."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.layers import hidden_layer, open_network
from rightreason.stimuli.play.episode import Episode, Step
from rightreason.stimuli.play.tape import Tapes

FORMAT_VERSION = 1

Arrays = dict[str, NDArray[Any]]


def record(agent: Agent, steps: Iterable[Step]) -> Tapes:
    """Only a built-in network has `features` and `hidden`."""
    return Tapes(agent.card.name, (_row(agent, step) for step in steps))


def rollout(agent: Agent, seed: int, steps: int) -> Mapping[str, Any]:
    return {"format": FORMAT_VERSION, **record(agent, Episode(agent, seed).play(steps))}


def _row(agent: Agent, step: Step) -> dict[str, Any]:
    row = {
        "frames": step.screen,
        "observations": (step.observation * 255).round().byte().numpy(),
        "ram": step.ram,
        "actions": np.int16(step.action),
        "rewards": np.float32(step.reward),
        "lives": np.int16(step.lives),
        "logits": step.logits.numpy(),
        "values": np.float32(step.value),
    }
    if network := open_network(agent):
        with torch.no_grad():
            features = network.features(step.observation[None])
        row["features"] = features[0].numpy()
        row["hidden"] = hidden_layer(network, features, step.memory[None])[0].numpy().copy()
    return row


def spread(length: int, count: int) -> NDArray[np.intp]:
    """`count` evenly spaced rows of `length`, with repeats if there are too few."""
    return np.linspace(0, length - 1, count).round().astype(np.intp)
