"""One game as arrays, with a row for each decision."""

from collections.abc import Iterable, Mapping
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.layers import hidden_layer, input_of_head, open_network
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.episode import Episode, Step
from rightreason.stimuli.play.tape import Tapes

FORMAT_VERSION = 1
LONGEST_SIDE = 320
"""Of a recorded frame. Every Atari screen is smaller."""

Arrays = dict[str, NDArray[Any]]


def record(agent: Agent, steps: Iterable[Step]) -> Tapes:
    """A Gymnasium agent's steps must have been filmed. What an agent lacks has no tape."""
    return Tapes(agent.card.name, (_row(agent, step) for step in steps))


def rollout(agent: Agent, seed: int, steps: int) -> Mapping[str, Any]:
    played = Episode(agent, seed).play(steps, film=agent.environment is not None)
    return {"format": FORMAT_VERSION, "outputs": agent.outputs, **record(agent, played)}


def reduced_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    factor = -(-max(shape[:2]) // LONGEST_SIDE)
    return max(shape[0] // factor, 1), max(shape[1] // factor, 1)


def reduced(screen: Screen) -> Screen:
    size = reduced_shape(screen.shape)[::-1]
    return np.asarray(cv2.resize(screen, size, interpolation=cv2.INTER_AREA), np.uint8)


def _row(agent: Agent, step: Step) -> dict[str, Any]:
    row: dict[str, Any] = {
        "frames": reduced(step.screen),
        "observations": step.observation.numpy(),
        "actions": step.action if agent.is_continuous else np.int16(step.action),
        "rewards": np.float32(step.reward),
        "logits": step.logits.numpy(),
    }
    if agent.card.critic:
        row["values"] = np.float32(step.value)
    if step.ram.size:
        seen = (step.observation * 255).round().byte().numpy()
        row |= {"observations": seen, "ram": step.ram, "lives": np.int16(step.lives)}
    if network := open_network(agent):
        with torch.no_grad():
            features = network.features(step.observation[None])
        row["features"] = features[0].numpy()
        row["hidden"] = hidden_layer(network, features, step.memory[None])[0].numpy().copy()
    elif agent.environment and (
        (hidden := input_of_head(agent, step.observation, step.memory)) is not None
    ):
        row["hidden"] = hidden.numpy().copy()
    return row


def spread(length: int, count: int) -> NDArray[np.intp]:
    """`count` evenly spaced rows of `length`, with repeats if there are too few."""
    return np.linspace(0, length - 1, count).round().astype(np.intp)
