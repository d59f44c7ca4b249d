"""Signal detection: d′ and the criterion as weighted sums of means, by the delta method."""

import numpy as np
from scipy import stats


def probits(values: np.ndarray, cell: np.ndarray, rates: np.ndarray, n: np.ndarray) -> np.ndarray:
    """The answers on the tangent of z(rate), so that each cell's mean is its z, with z's variance.

    Half an answer is added to each kind in a cell of `n`, which keeps z finite at 0% and 100%.
    """
    z = stats.norm.ppf((rates * n[:, None] + 0.5) / (n[:, None] + 1))
    return z[cell] + (values - rates[cell]) / stats.norm.pdf(z)[cell]
