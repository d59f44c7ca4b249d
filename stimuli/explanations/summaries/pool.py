"""The games that a summary chooses from. They stay on disk, and are read one at a time."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.masking import onlooker_output
from rightreason.stimuli.play.episode import Step
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.play.rewards import reward_parts
from rightreason.stimuli.play.stretch import trace
from rightreason.stimuli.play.tape import Arrays

SKETCH_SIZE = 127
"""A prime, so that no picture's rows or colours fall into step with it."""


def trace_decisions(
    player: Player,
    seed: int,
    max_steps: int,
    sketched: bool,
    other: Agent | None,
    rewards: Sequence[str],
) -> Arrays:
    """A game's trace with the network's outputs, and those of `other` for the same observations."""
    columns: dict[str, list[Any]] = {"outputs": [], "value": []}
    columns |= {"sketch": []} if sketched else {}
    columns |= {"other_outputs": [], "other_value": []} if other else {}
    columns |= {"rewards": []} if rewards else {}

    def steps() -> Iterator[Step]:
        memory = other.policy.initial_memory(1) if other else torch.empty(0)
        episode = player.start(seed)
        for step in episode.play(max_steps):
            columns["outputs"].append(step.logits.tolist())
            columns["value"].append(step.value)
            if rewards:
                columns["rewards"].append(reward_parts(episode, rewards))
            if sketched:
                columns["sketch"].append(sketch(step.observation.numpy()))
            if other:
                outputs, value, memory = onlooker_output(
                    other, step.observation, memory, step.allowed
                )
                columns["other_outputs"].append(outputs[0].tolist())
                columns["other_value"].append(float(value))
            yield step

    return trace(steps()) | {name: np.array(rows, np.float32) for name, rows in columns.items()}


def sketch(observation: NDArray[np.float32]) -> NDArray[np.float32]:
    """A few numbers whose distances are close to the observations' own (a count sketch)."""
    if observation.size <= SKETCH_SIZE:
        return observation.ravel()
    signed = np.zeros(-(-observation.size // SKETCH_SIZE) * SKETCH_SIZE, np.float32)
    np.multiply(observation.ravel(), _signs(observation.size), out=signed[: observation.size])
    return signed.reshape(-1, SKETCH_SIZE).sum(0)


@lru_cache(maxsize=4)
def _signs(size: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).choice(np.array([-1, 1], np.float32), size)
