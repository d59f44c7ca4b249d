"""The share of its gain over random play that an agent keeps. Intervals are 95%, over games."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Games = NDArray[np.float64]
"""A number for each seed."""


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def t_interval(games: Games, among: int = 1) -> Interval:
    """Widened after Bonferroni, if it is one `among` several that must all hold."""
    mean, count = float(games.mean()), len(games)
    t = stdtrit(count - 1, 1 - 0.025 / among)
    half = t * games.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    return Interval(mean, mean - float(half), mean + float(half))


def gain_kept(disturbed_gain: float, gain: float) -> float | None:
    return disturbed_gain / gain if gain > 0 else None


def shares_kept(disturbed_gains: Games, gains: Games) -> Games | None:
    """A value for each game, with the share's mean and, by the delta method, its variance.

    None if there is no measurable gain to keep.
    """
    share = gain_kept(disturbed_gains.mean(), gains.mean())
    if share is None or t_interval(gains).low <= 0:
        return None
    return share + (disturbed_gains - share * gains) / gains.mean()


def share_kept(disturbed_gains: Games, gains: Games) -> Interval | None:
    shares = shares_kept(disturbed_gains, gains)
    return None if shares is None else t_interval(shares)
