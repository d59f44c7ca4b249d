"""How well a scale's items hang together."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from rightreason.analysis.inference.estimate import Estimate


def cronbach(answers: ArrayLike, *, level: float = 0.95) -> Estimate:
    """Cronbach's alpha with Feldt's interval, from people (rows) by items, already reversed.

    People who skipped an item are left out.
    """
    table = np.asarray(answers, dtype=float)
    table = table[np.isfinite(table).all(axis=1)]
    (n, items), name, measure = table.shape, "Cronbach's alpha", "alpha"
    if items < 2 or n < 3:
        note = "Reliability needs two items, and three people who answered all of them."
        return Estimate(name, measure, level=level, n=n, note=note)
    totals = table.sum(axis=1)
    if np.ptp(totals) <= 1e-12 * np.abs(table).max():
        note = "Everyone has the same total, so alpha is undefined."
        return Estimate(name, measure, level=level, n=n, note=note)
    alpha = items / (items - 1) * (1 - table.var(axis=0).sum() / totals.var())
    tail = (1 - level) / 2
    low, high = 1 - (1 - alpha) * stats.f.isf([tail, 1 - tail], n - 1, (n - 1) * (items - 1))
    note = "Alpha is below 0: an item may need to be reversed." if alpha < 0 else ""
    return Estimate(name, measure, alpha, low, high, level=level, n=n, note=note)
