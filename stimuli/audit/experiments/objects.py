"""For each object: the saliency on it, and what editing it does to the actions and the score."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.audit.experiments.common import (
    Row,
    Subject,
    Tables,
    distances,
    wait_for_play,
)
from rightreason.stimuli.games.cues import SCREEN_SHAPE
from rightreason.stimuli.games.edits.catalogue import NamedEdit, locate
from rightreason.stimuli.games.edits.scene import Objects, Refused
from rightreason.stimuli.games.placement import CUE_MARGIN
from rightreason.stimuli.play.branches import branch, shadow
from rightreason.stimuli.play.episode import Episode, Step

WATCHED = 9
"""Decisions over which the actions are compared."""
EXPLAINED = slice(1, WATCHED, 3)
WAIT_FOR_ALL = 40
"""Decisions to wait for a moment that holds every edit."""


def edit_objects(
    subject: Subject, edits: Mapping[str, NamedEdit], moments: int, seconds: float
) -> Tables:
    """`edits` is by object, or by its own name for an edit that tests no object."""
    effects: list[Row] = []
    shares: list[Row] = []
    refusals: list[Row] = []
    horizon = max(subject.agent.decisions(seconds), WATCHED)
    for moment, episode in enumerate(subject.moments(moments)):
        branches, refused = _edited(episode, edits, subject.seed)
        refusals += [{"target": name, "reason": reason} for name, reason in refused.items()]
        if not branches:
            continue
        plain = list(episode.fork().play(horizon))
        for target, edited in branches.items():
            repeated = list(shadow(edited.fork(), plain[:WATCHED]))
            for _ in edited.play(horizon):
                pass
            effects.append(
                {
                    "moment": moment,
                    "step": episode.steps,
                    "target": target,
                    "action_change": subject.action_change(plain, repeated),
                    "score_change": edited.score - plain[-1].score,
                }
            )
        shares += [{"moment": moment, **row} for row in _shares(subject, plain[EXPLAINED])]
    return subject.tables(effects=effects, shares=shares, refusals=refusals)


def _edited(
    episode: Episode, edits: Mapping[str, NamedEdit], seed: int
) -> tuple[dict[str, Episode], dict[str, str]]:
    """A branch for each edit that the game holds, all from one moment, and why others are not."""
    for waited in range(WAIT_FOR_ALL + 1):
        branches, refused = {}, {}
        for target, edit in edits.items():
            try:
                branches[target] = branch(episode, edit, seed)
            except Refused as refusal:
                refused[target] = str(refusal)
        if not refused or waited == WAIT_FOR_ALL or episode.over:
            break
        episode.step()
        if not wait_for_play(episode):
            return {}, refused
    return branches, refused


def territories(
    objects: Objects, rows: tuple[int, int], shape: tuple[int, int] = SCREEN_SHAPE
) -> NDArray[np.intp]:
    """Each seen pixel's nearest object within the margin, counted from 1; 0 for none."""
    nearest = np.full(shape, CUE_MARGIN + 1)
    owners = np.zeros(shape, dtype=np.intp)
    for number, boxes in enumerate(objects.values(), 1):
        # An object that the agent cannot see must not claim saliency that lies near it.
        for box in (box for box in boxes if rows[0] - box.height < box.top < rows[1]):
            away = distances(box, shape)
            owners[away < nearest] = number
            nearest = np.minimum(nearest, away)
    owners[: rows[0]] = owners[rows[1] :] = 0
    return owners


def _shares(subject: Subject, steps: Sequence[Step]) -> Iterator[Row]:
    card = subject.agent.card
    rows, shape = subject.agent.preprocessing.rows, subject.agent.game.shape
    located = [locate(subject.agent.atari, step.ram.tobytes(), card.cue) for step in steps]
    if not any(located):
        return
    names = list(located[0])
    owners = np.stack([territories(objects, rows, shape) for objects in located]).ravel()
    seen = len(steps) * (min(rows[1], shape[0]) - rows[0]) * shape[1]
    areas = np.bincount(owners, minlength=len(names) + 1) / seen
    for method in subject.methods:
        maps = np.stack([subject.placed(method, step) for step in steps])
        mass = np.bincount(owners, maps.ravel(), minlength=len(names) + 1)
        for name, share, area in zip(names, mass[1:] / (mass.sum() or 1), areas[1:], strict=True):
            yield {"target": name, "method": method, "share": share, "area": area}
