"""The harmless changes under which a robust agent must go on playing well."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.play import changes
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.play.scoring import Disturbance

GRAIN = 0.03
_STREAM = 2022
"""Keeps these draws apart from the game's own, which have the same seed."""

T = TypeVar("T")


class Draws:
    """One game's chance."""

    def __init__(self, seed: int) -> None:
        self.fresh, self._seed = np.random.default_rng([seed, _STREAM]), seed
        self._kept: dict[Hashable, Any] = {}

    def still(self, draw: Callable[..., T], *arguments: Hashable) -> T:
        """What `draw` makes of its arguments and a generator: the same at every decision."""
        if (key := (draw, arguments)) not in self._kept:
            self._kept[key] = draw(*arguments, np.random.default_rng([self._seed, _STREAM, 1]))
        return cast(T, self._kept[key])


def _offsets(random: np.random.Generator) -> list[int]:
    return list(map(int, random.choice([-2, -1, 1, 2], 2)))


def _specks(sides: tuple[int, ...], random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Where they are, and their shades."""
    shades = changes.specks(torch.full(sides, -1.0), 10, 2, random)
    return shades >= 0, shades


def _outlines(sides: tuple[int, ...], random: np.random.Generator) -> Tensor:
    return changes.outlines(torch.zeros(sides), 2, 7, 0.2, random)


def _slide(random: np.random.Generator) -> float:
    return random.uniform(0.2, 0.8)


Change = Callable[[Tensor, Draws], Tensor]

CHANGES: dict[str, Change] = {
    "noise": lambda frames, draws: changes.grain(frames, GRAIN, draws.fresh),
    "brighter": lambda frames, _: changes.relight(frames, brightness=0.2),
    "less contrast": lambda frames, _: changes.relight(frames, contrast=0.6),
    "uneven light": lambda frames, _: changes.uneven_light(frames, 0.2),
    "scan lines": lambda frames, _: changes.scan_lines(frames, 0.2),
    "shifted": lambda frames, draws: changes.shift(frames, *draws.still(_offsets)),
    "specks": lambda frames, draws: torch.where(*draws.still(_specks, frames.shape[-2:]), frames),
    "distractors": lambda frames, draws: frames.add_(
        draws.still(_outlines, frames.shape[-2:])
    ).clamp_(0, 1),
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
    return changes.move(frames, region, draws.still(_slide))


@dataclass(frozen=True)
class Harmless(Disturbance):
    name: str

    def start(self, agent: Agent, seed: int) -> Episode:
        episode, draws = Episode(agent, seed), Draws(seed)
        # A thing that lies outside an agent's view cannot be changed for it.
        if change := harmless_changes(agent).get(self.name):
            episode.sight = lambda frames: change(frames, draws)
        return episode
