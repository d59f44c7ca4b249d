"""Estimates whose unit is the episode. Frames of one episode are not independent."""

import numpy as np
import pandas as pd
from scipy import stats

from rightreason.analysis.inference import Estimate, bootstrap
from rightreason.analysis.inference.bootstrap import FEWEST_EPISODES

ALPHA = 0.05


def episode_means(rows: pd.DataFrame, column: str) -> pd.Series:
    return rows.groupby("episode")[column].mean()


def mean(rows: pd.DataFrame, column: str) -> Estimate:
    return bootstrap(episode_means(rows, column))


def share(rows: pd.DataFrame, column: str) -> Estimate:
    """`mean`, for a value that lies from 0 to 1."""
    return mean(rows, column).within(0, 1)


def correlation(rows: pd.DataFrame, x: str, y: str) -> Estimate:
    """Pearson's r over all rows. Its interval and p leave out one episode at a time."""
    name = "jackknife over episodes"
    moments = rows.assign(
        n=1.0, x=(a := rows[x] - rows[x].mean()), y=(b := rows[y] - rows[y].mean())
    ).assign(xx=a * a, yy=b * b, xy=a * b)
    sums = moments.groupby("episode")[["n", "x", "y", "xx", "yy", "xy"]].sum().to_numpy()
    episodes, total = len(sums), sums.sum(axis=0)
    if not (np.ptp(rows[x]) > 0 and np.ptp(rows[y]) > 0):
        return Estimate(name, "r", n=episodes, note="One of the two never varies.")
    n, sx, sy, xx, yy, xy = np.vstack([total, total - sums]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        spreads = np.array([xx - sx**2 / n, yy - sy**2 / n])
        # What is left of a sum after rounding is not variation.
        spreads[spreads < 1e-9 * spreads[:, :1]] = np.nan
        r = (xy - sx * sy / n) / np.sqrt(spreads.prod(axis=0))
        whole, *parts = np.arctanh(r)
        error = np.sqrt((episodes - 1) * np.var(parts))
    if episodes < FEWEST_EPISODES or not error > 0:
        note = "Too few episodes vary for an interval."
        return Estimate(name, "r", r[0], n=episodes, note=note)
    student = stats.t(episodes - 1)
    low, high = np.tanh(whole + error * student.ppf([ALPHA / 2, 1 - ALPHA / 2]))
    p = 2 * student.sf(abs(whole) / error)
    return Estimate(name, "r", r[0], low, high, p, df=episodes - 1, n=episodes)
