"""Choosing moments that lie apart, the highest ranked first."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist, pdist

from rightreason.stimuli.explanations.summaries.importance import Numbers
from rightreason.stimuli.tasks.cache import Result

SAMPLED_STATES, ALIKE_PERCENTILE = 1_000, 3
"""States count as alike within the 3rd percentile of a sample's distances (Huber et al. 2021)."""


class Place(NamedTuple):
    seed: int
    step: int
    start: int
    """Of the decisions that are shown around it."""


def window_starts(steps: int, length: int) -> NDArray[np.intp]:
    """Each decision is in the middle of its window, unless the game's ends are in the way."""
    return (np.arange(steps) - length // 2).clip(0, max(steps - length, 0))


def gathers_equally(game: Result, length: int) -> NDArray[np.bool_]:
    """For each decision, whether its window holds as much of each kind of reward.

    A video may stop before the last decision's outcome, so that one must favour no kind either.
    It frames a game's end differently, so no window may reach that.
    """
    rewards = game["rewards"].astype(np.float64)
    starts = window_starts(len(rewards), length)
    totals = np.vstack([np.zeros_like(rewards[:1]), rewards.cumsum(0)])
    ends = np.minimum(starts + length, len(rewards))
    gaps = sum(np.ptp(totals[end] - totals[starts], axis=1) for end in (ends - 1, ends))
    return np.asarray((gaps < 1e-6) & (ends < len(rewards)))


def select(
    games: Mapping[int, Result],
    rank: Callable[[int, Result], Numbers],
    count: int,
    length: int,
    gap: int = 0,
    alike: float | None = None,
    with_context: bool = False,
) -> list[Place]:
    """Up to `count` places, whose windows have at least `gap` decisions between them.

    With `alike`, none is that near to a chosen state or, `with_context`, to any in its window.
    """
    chosen: list[Place] = []
    sketches: list[NDArray[np.float32]] = []

    def best_of(seed: int) -> tuple[float, Place]:
        ranks = np.array(rank(seed, games[seed]), dtype=np.float64)
        starts = window_starts(len(ranks), length)
        for place in chosen:
            ranks[(abs(starts - place.start) < length + gap) & (place.seed == seed)] = -np.inf
        if sketches:
            ranks[cdist(games[seed]["sketch"], sketches).min(1) <= alike] = -np.inf
        step = int(ranks.argmax())
        return float(ranks[step]), Place(seed, step, int(starts[step]))

    # A choice can only lower a game's best, so a game is read again only when it leads.
    bests = {seed: best_of(seed) for seed in games}
    while len(chosen) < count:
        seed = max(bests, key=lambda each: bests[each][0])
        before, bests[seed] = bests[seed], best_of(seed)
        if before[0] == -np.inf:
            break
        if bests[seed] == before:
            chosen.append(place := before[1])
            if alike is not None:
                shown = slice(place.start, place.start + length) if with_context else [place.step]
                sketches += list(games[seed]["sketch"][shown].copy())
    return chosen


def alike_distance(games: Mapping[int, Result]) -> float:
    random = np.random.default_rng(0)
    seeds = random.permutation(list(games))[:SAMPLED_STATES]
    each = SAMPLED_STATES // len(seeds)
    sample = np.concatenate(
        [random.permutation(games[seed]["sketch"])[:each].copy() for seed in seeds]
    )
    return float(np.percentile(pdist(sample), ALIKE_PERCENTILE)) if len(sample) > 1 else 0.0
