"""Agreement between coders."""

import numpy as np
from statsmodels.stats import inter_rater

from rightreason.analysis.inference.estimate import Estimate


def kappa(given: np.ndarray) -> Estimate:
    """Whether each coder (column) gave a code to each answer (row). Only two get an interval."""
    n, coders = given.shape
    name = "Cohen's kappa" if coders <= 2 else "Fleiss's kappa"
    if coders < 2 or n < 2:
        note = "Agreement needs two coders, and two answers that all of them coded."
        return Estimate(name, "kappa", n=n, note=note)
    if given.all() or not given.any():
        note = "Every coder treated every answer alike, so kappa is undefined."
        return Estimate(name, "kappa", n=n, note=note)
    if coders > 2:
        votes = given.sum(axis=1)
        return Estimate(name, "kappa", inter_rater.fleiss_kappa(np.c_[votes, coders - votes]), n=n)
    table = np.bincount(2 * given[:, 0] + given[:, 1], minlength=4).reshape(2, 2)
    with np.errstate(all="ignore"):
        cohen = inter_rater.cohens_kappa(table)
    # With perfect agreement, or a coder who never varies, the usual interval has no width.
    if not cohen.std_kappa > 1e-7:
        return Estimate(name, "kappa", cohen.kappa, n=n)
    return Estimate(name, "kappa", cohen.kappa, cohen.kappa_low, cohen.kappa_upp, n=n).within(-1, 1)
