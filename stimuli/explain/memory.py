"""Memory saliency through games of Breakout or Pong, with the moments when the paddle hits."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.memory import memory_saliency
from rightreason.stimuli.games.cues import SCREEN_SHAPE
from rightreason.stimuli.games.edits import breakout, pong
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.play.stretch import check_steps
from rightreason.stimuli.video.palettes import PALETTES
from rightreason.stimuli.video.panels import GROUND, INK, Panels
from rightreason.stimuli.video.writer import at_game_speed, write_video
from rightreason.study.errors import UserError
from rightreason.study.progress import Progress, silent

Rams = NDArray[np.int_]
"""[decisions, 128]."""

BREAKOUT_FALL, PONG_LEFTWARD = 103, 58
"""The ball's speed, as a signed byte."""
AROUND = 20
"""Decisions on each side of the present that the video's chart shows."""


def _breakout_contacts(rams: Rams) -> NDArray[np.bool_]:
    rising, low = rams[:, BREAKOUT_FALL] > 127, rams[:, breakout.BALL_Y] > 150
    return ~rising[:-1] & rising[1:] & low[:-1] & low[1:]


def _pong_contacts(rams: Rams) -> NDArray[np.bool_]:
    coming = rams[:, PONG_LEFTWARD] > 127
    near = (rams[:, pong.BALL_X] > 160) & (rams[:, pong.BALL_Y] > 0)
    return coming[:-1] & ~coming[1:] & near[:-1] & near[1:]


CONTACTS: dict[str, Callable[[Rams], NDArray[np.bool_]]] = {
    "breakout": _breakout_contacts,
    "pong": _pong_contacts,
}


class MemoryTrace(NamedTuple):
    saliency: NDArray[np.float64]
    """At each decision."""
    contacts: NDArray[np.intp]
    """The decisions whose frame is the last before the agent's paddle turns the ball."""


def memory_trace(agent: Agent, seed: int, steps: int) -> MemoryTrace:
    if agent.card.game not in CONTACTS:
        raise UserError(
            f"{agent.card.name} plays {agent.card.game}, which has no ball and paddle. "
            f"Choose an agent for {' or '.join(CONTACTS)}."
        )
    check_steps(steps)
    saliency, rams = [], []
    for step in Episode(agent, seed).play(steps):
        saliency.append(memory_saliency(agent, step))
        rams.append(step.ram)
    contacts = CONTACTS[agent.card.game](np.array(rams))
    return MemoryTrace(np.array(saliency), np.flatnonzero(contacts))


def write_memory_clip(
    path: Path, agent: Agent, seed: int, trace: MemoryTrace, steps: int, progress: Progress = silent
) -> Path:
    """The start of the game, beside its trace scrolling by."""
    panels = Panels([agent.card.name, "Memory saliency; contacts in orange"], agent.game.shape)
    shown = trace.saliency[:steps]
    heights = shown / (shown.max() or 1)

    def film() -> Iterator[list[Screen]]:
        for step in Episode(agent, seed).play(len(shown), film=True):
            chart = _chart(heights, trace.contacts, step.index)
            progress("Video", step.index + 1, len(shown))
            yield from ([screen, chart] for screen in step.film)

    write_video(path, map(panels.compose, at_game_speed(film(), agent.game)))
    return path


def _chart(heights: NDArray[np.float64], contacts: NDArray[np.intp], now: int) -> Screen:
    height, width = (2 * side for side in SCREEN_SHAPE)
    chart = np.full((height, width, 3), GROUND, dtype=np.uint8)
    colours, pitch = PALETTES["colourblind"], width // (2 * AROUND)
    for index in range(max(now - AROUND, 0), min(now + AROUND, len(heights))):
        left, top = (index - now + AROUND) * pitch, round((1 - heights[index]) * (height - 1))
        chart[top:, left : left + pitch - 2] = INK if index == now else colours.actor
        if index in contacts:
            chart[:, left + pitch - 2 : left + pitch] = colours.critic
    return chart
