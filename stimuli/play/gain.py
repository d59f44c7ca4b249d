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


def shares_kept(disturbed_gains: Games, gains: Games) -> Games | None:
    """A value for each game, with the share's mean and, by the delta method, its variance.

    None if there is no measurable gain to keep.
    """
    if gains.mean() <= 0 or t_interval(gains).low <= 0:
        return None
    share = disturbed_gains.mean() / gains.mean()
    return share + (disturbed_gains - share * gains) / gains.mean()


def share_kept(disturbed_gains: Games, gains: Games) -> Interval | None:
    shares = shares_kept(disturbed_gains, gains)
    return None if shares is None else t_interval(shares)
