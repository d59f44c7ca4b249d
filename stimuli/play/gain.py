"""The share of its gain over random play that an agent keeps. Intervals are 95%, over games."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Games = NDArray[np.float64]
"""A number for each seed."""
TAIL = 0.025


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def t_interval(games: Games, among: int = 1, tail: float = TAIL) -> Interval:
    """Widened after Bonferroni, if it is one `among` several that must all hold."""
    mean, count = float(games.mean()), len(games)
    t = stdtrit(count - 1, 1 - tail / among)
    half = t * games.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    return Interval(mean, mean - float(half), mean + float(half))


def unpaired_interval(*samples: tuple[Games, int]) -> Interval:
    """Of one mean or, after Welch, of the first minus the second.

    Each sample comes with its number of distinct games, since a copy is no further evidence.
    """
    first, *others = (float(games.mean()) for games, _ in samples)
    errors = np.array([games.var(ddof=1) / count for games, count in samples])
    mean, half = first - sum(others), 0.0
    if errors.any():
        freedom = errors.sum() ** 2 / (errors**2 / [count - 1 for _, count in samples]).sum()
        half = float(stdtrit(freedom, 0.975) * np.sqrt(errors.sum()))
    return Interval(mean, mean - half, mean + half)


def gain_kept(disturbed_gain: float, gain: float) -> float | None:
    return disturbed_gain / gain if gain > 0 else None


def shares_kept(disturbed_gains: Games, gains: Games) -> Games | None:
    """A value for each game, with the share's mean and, by the delta method, its variance.

    None if there is no measurable gain to keep. If only the first games were disturbed, what they
    lose is set against the gain of all.
    """
    share = gain_kept(disturbed_gains.mean(), gains.mean())
    if share is None or t_interval(gains).low <= 0:
        return None
    if len(disturbed_gains) < len(gains):
        return 1 + (disturbed_gains - gains[: len(disturbed_gains)]) / gains.mean()
    return share + (disturbed_gains - share * gains) / gains.mean()


def share_kept(disturbed_gains: Games, gains: Games) -> Interval | None:
    shares = shares_kept(disturbed_gains, gains)
    return None if shares is None else t_interval(shares)
