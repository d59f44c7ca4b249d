"""Atrey et al. 2020, Amidar: does the agent read its score, and does it watch near enemies?"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat

import numpy as np
from numpy.random import Generator

from rightreason.stimuli.audit.experiments.common import (
    Row,
    Subject,
    Tables,
    ram_of,
    share_near,
    wait_for_play,
)
from rightreason.stimuli.games.cues import Box
from rightreason.stimuli.games.edits import amidar
from rightreason.stimuli.games.edits.scene import Refused
from rightreason.stimuli.play.branches import make_edit, shadow, wait_for
from rightreason.stimuli.play.episode import Episode

STEPS, READ_EVERY = 150, 50
MARGIN = 6
MOVES = 4
UNEDITED = "unedited"

Schedule = Iterator[int | None]
"""The score to write before each decision, if any."""


def _now_and_then(random: Generator, most: int) -> Schedule:
    while True:
        yield from [None] * int(random.integers(4, 20))
        yield int(random.integers(most + 1))


def _falling(random: Generator) -> Schedule:
    return iter((3000 - np.cumsum([0, *random.integers(1, 21, STEPS - 1)])).tolist())


SCHEDULES: dict[str, Callable[[Generator], Schedule]] = {
    UNEDITED: lambda random: repeat(None),
    "reset": partial(_now_and_then, most=0),
    "random": partial(_now_and_then, most=200),
    "fixed": lambda random: repeat(int(random.integers(201))),
    "falling": _falling,
}


def score_schedules(subject: Subject) -> Tables:
    episode = Episode(subject.agent, subject.seed)
    if not wait_for_play(episode):
        return {}
    rows: list[Row] = []
    for name, schedule in SCHEDULES.items():
        branch, scores = episode.fork(), schedule(np.random.default_rng(subject.seed))
        for number, score in zip(range(1, STEPS + 1), scores, strict=False):
            # A game that ends early keeps its last reading, so that dying does not drop it.
            if not branch.over:
                if score is not None:
                    make_edit(branch, partial(amidar.set_score, score=score))
                step = branch.step()
            if number % READ_EVERY == 0:
                rows += [
                    {
                        "schedule": name,
                        "step": number,
                        "method": method,
                        "reward": step.score - episode.score,
                        "share": share_near(subject.placed(method, step), amidar.SCORE_BOX, MARGIN),
                    }
                    for method in subject.methods
                ]
    return subject.tables(amidar_score=rows)


def enemy_distance(subject: Subject) -> Tables:
    observed: list[Row] = []
    moved: list[Row] = []
    for episode in subject.moments(MOVES):
        try:
            edited = wait_for(episode, amidar.move_enemy, subject.seed)
        except Refused:
            continue
        was, now = (amidar.enemies(ram_of(each)) for each in (episode, edited))
        (slot,) = (slot for slot in was if was[slot] != now[slot])
        plain = list(episode.fork().play(2))
        repeated = list(shadow(edited, plain))
        if len(repeated) < 2:
            continue
        rams = plain[-1].ram.tobytes(), repeated[-1].ram.tobytes()
        # The enemy has walked on, and perhaps changed its slot. Saliency is read where it now is.
        old, new = _nearest(rams[0], was[slot]), _nearest(rams[1], now[slot])
        players = [amidar.player(ram) for ram in rams]
        for method in subject.methods:
            before, after = (subject.placed(method, steps[-1]) for steps in (plain, repeated))
            observed += [
                {
                    "method": method,
                    "distance": amidar.distance(enemy, players[0]),
                    "share": share_near(before, enemy, MARGIN),
                }
                for enemy in amidar.enemies(rams[0]).values()
            ]
            moved.append(
                {
                    "method": method,
                    "distance": amidar.distance(new, players[1]) - amidar.distance(old, players[0]),
                    "share": share_near(after, new, MARGIN) - share_near(before, old, MARGIN),
                }
            )
    return subject.tables(amidar_observed=observed, amidar_moved=moved)


def _nearest(ram: bytes, place: Box) -> Box:
    return min(amidar.enemies(ram).values(), key=partial(amidar.distance, place))
