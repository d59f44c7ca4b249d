"""The harmless changes under which a robust agent must go on playing well."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.play import changes
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.play.scoring import Disturbance

GRAIN = 0.03
_STREAM = 2022
"""Keeps these draws apart from the game's own, which have the same seed."""


class Draws(NamedTuple):
    fresh: np.random.Generator
    seed: int

    @property
    def still(self) -> np.random.Generator:
        """The same at every decision of a game."""
        return np.random.default_rng([self.seed, _STREAM, 1])


Change = Callable[[Tensor, Draws], Tensor]

CHANGES: dict[str, Change] = {
    "noise": lambda frames, draws: changes.grain(frames, GRAIN, draws.fresh),
    "brighter": lambda frames, _: changes.relight(frames, brightness=0.2),
    "less contrast": lambda frames, _: changes.relight(frames, contrast=0.6),
    "uneven light": lambda frames, _: changes.uneven_light(frames, 0.2),
    "scan lines": lambda frames, _: changes.scan_lines(frames, 0.2),
    "shifted": lambda frames, draws: changes.shift(frames, *draws.still.choice([-2, -1, 1, 2], 2)),
    "specks": lambda frames, draws: changes.specks(frames, 10, 2, draws.still),
    "distractors": lambda frames, draws: changes.outlines(frames, 2, 7, 0.2, draws.still),
}


def harmless_changes(agent: Agent) -> dict[str, Change]:
    """Empty for an agent that sees no picture."""
    found = dict(CHANGES) if agent.game.layout.photographs else {}
    for thing, region in agent.game.unneeded().items():
        found[f"{thing} hidden"] = partial(_hidden, region)
        found[f"{thing} moved"] = partial(_moved, region)
    return found


def _hidden(region: changes.Region, frames: Tensor, _: Draws) -> Tensor:
    return changes.hide(frames, region)


def _moved(region: changes.Region, frames: Tensor, draws: Draws) -> Tensor:
    return changes.move(frames, region, draws.still.uniform(0.2, 0.8))


@dataclass(frozen=True)
class Harmless(Disturbance):
    name: str

    def start(self, agent: Agent, seed: int) -> Episode:
        episode, draws = Episode(agent, seed), Draws(np.random.default_rng([seed, _STREAM]), seed)
        # A thing that lies outside an agent's view cannot be changed for it.
        if change := harmless_changes(agent).get(self.name):
            episode.sight = partial(_seen, agent, change, draws)
        return episode


def _seen(agent: Agent, change: Change, draws: Draws, observation: Tensor) -> Tensor:
    for part in agent.game.layout.photographs:
        pixels = observation.view(-1)[part.span].view(part.shape).movedim(part.axes, (-2, -1))
        planes = change(pixels.reshape(-1, *part.sides) / part.white, draws)
        pixels.copy_(planes.reshape(pixels.shape) * part.white)
    return observation
