"""Tests of three or more conditions, for one value a person and condition."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from rightreason.analysis.inference.estimate import Estimate
from rightreason.analysis.inference.proportions import ALL_ALIKE, NOBODY

# By whether the values are right or wrong, and whether the same people gave them.
TESTS = {
    (False, False): ("Kruskal–Wallis test", "epsilon squared"),
    (False, True): ("Friedman test", "Kendall's W"),
    (True, False): ("chi-square test", "Cramér's V"),
    (True, True): ("Cochran's Q test", "Kendall's W"),
}
FEWEST_EXPECTED = 5


def chi_square(groups: Sequence[np.ndarray], *, binary: bool, paired: bool) -> np.ndarray:
    """The statistic for each column, as `power` needs; NaN where nothing varies."""
    with np.errstate(all="ignore"):
        if paired:
            # On 0 and 1, Friedman's statistic with ties is Cochran's.
            return stats.friedmanchisquare(*groups, axis=0).statistic
        people = sum(map(len, groups))
        # And that of Kruskal and Wallis is Pearson's, times (n − 1)/n.
        return stats.kruskal(*groups, axis=0).statistic * (people / (people - 1) if binary else 1)


def omnibus(groups: Sequence[np.ndarray], *, binary: bool, paired: bool) -> Estimate:
    """Whether the conditions differ at all. The estimate runs from 0 to 1, with no interval."""
    name, measure = TESTS[binary, paired]
    fewest, df, pooled = min(map(len, groups)), len(groups) - 1, np.concatenate(groups)
    n = fewest if paired else len(pooled)
    if not fewest:
        return Estimate(name, measure, n=n, note=NOBODY)
    if not np.ptp(groups if paired else pooled, axis=0).any():
        note = "Nobody's answer changed: there is no test." if paired else ALL_ALIKE
        return Estimate(name, measure, 0.0, n=n, note=note)
    statistic = max(float(chi_square(groups, binary=binary, paired=paired)), 0)
    size = np.sqrt(statistic / n) if binary else statistic / (n - 1)
    size = statistic / (n * df) if paired else size
    expected = fewest * (min(pooled.mean(), 1 - pooled.mean()) if binary else 1)
    note = (
        "A condition has so few answers that p is approximate."
        if expected < FEWEST_EXPECTED
        else ""
    )
    p = stats.chi2.sf(statistic, df)
    return Estimate(name, measure, size, p=p, statistic=statistic, df=df, n=n, note=note)
