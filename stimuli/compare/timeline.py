"""A stretch of one game, with all that the explorer shows of each decision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.compare.recording import Arrays, record
from rightreason.stimuli.explanations.saliency.drawing import Painter
from rightreason.stimuli.explanations.saliency.memory import memory_saliency
from rightreason.stimuli.explanations.saliency.method import Map, SaliencyMethod
from rightreason.stimuli.explanations.saliency.strength import overlay_scale
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.episode import Step
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.play.stretch import Stretch


@dataclass(frozen=True)
class Timeline:
    stretch: Stretch
    steps: list[Step]
    arrays: Arrays
    """The same decisions, as in a rollout file."""
    scores: list[float]
    """At each decision, before its reward, and then at the game's end if that is reached."""
    end: int | None
    """How many decisions the game lasts, if it ends in or soon after this stretch."""


def play_timeline(player: Player, seed: int, start: int, count: int, beyond: int) -> Timeline:
    """`count` decisions from `start`. The game goes on for `beyond` more, to see if it ends."""
    game = Stretch.play(player, seed, count + beyond, start)
    stretch = game.part(0, count)
    steps = list(stretch.replay())
    scores = [step.score - step.reward for step in steps]
    return Timeline(
        stretch=stretch,
        steps=steps,
        arrays={name: np.stack(list(tape)) for name, tape in record(player.agent, steps).items()},
        scores=[*scores, steps[-1].score] if steps[-1].over else scores,
        end=len(game.actions) if game.steps < count + beyond else None,
    )


@dataclass(frozen=True)
class NetworkTrace:
    """What one network makes of some decisions."""

    outputs: NDArray[np.float32]
    """Logits as probabilities; Q-values and actions as they are. NaN where forbidden."""
    values: list[float] | None
    """None without a critic."""
    memory: list[float] | None
    """Memory saliency; None for a network without memory."""
    maps: dict[str, list[Map]]
    scales: dict[str, float]

    def light(self, agent: Agent, head: str, index: int) -> Screen:
        return Painter(agent, self.scales).heatmap({head: self.maps[head][index]})

    def stills(self, agent: Agent, steps: Sequence[Step]) -> Iterator[Screen]:
        """Each decision with all of its maps, for a game on which light alone would not show."""
        signed = any(each.min() < 0 for maps in self.maps.values() for each in maps)
        painter = Painter(agent, self.scales, signed=signed)
        for index, step in enumerate(steps):
            yield painter.still(step, {head: maps[index] for head, maps in self.maps.items()})
        if step.over:
            blank = {head: np.zeros_like(maps[0]) for head, maps in self.maps.items()}
            yield painter.still(replace(step, screen=step.film[-1]), blank)


def read_steps(agent: Agent, steps: Sequence[Step], method: SaliencyMethod) -> NetworkTrace:
    scores = [method(agent, step) for step in steps]
    maps = {head: [each[head] for each in scores] for head in scores[0]}
    remembers = len(steps[0].memory) > 0
    outputs = torch.stack([step.logits for step in steps])
    shown = outputs.softmax(1) if agent.outputs == "logits" else outputs
    return NetworkTrace(
        outputs=shown.where(outputs.isfinite(), torch.nan).numpy(),
        values=[step.value for step in steps] if agent.card.critic else None,
        memory=[memory_saliency(agent, step) for step in steps] if remembers else None,
        maps=maps,
        scales={head: overlay_scale(each) for head, each in maps.items()},
    )
