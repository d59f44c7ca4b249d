"""Planned looks at the data, by Lan and DeMets's alpha spending."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import optimize, special, stats

Spending = Literal["obrien-fleming", "pocock"]
_GRID, _FAR = 600, 12.0


def _spent(fraction: float, alpha: float, spending: Spending) -> float:
    """How much of one side's `alpha` is used up by this share of the answers."""
    if spending == "pocock":
        return alpha * np.log1p((np.e - 1) * fraction)
    return 2 * stats.norm.sf(stats.norm.isf(alpha / 2) / np.sqrt(fraction))


def nominal_alphas(
    fractions: Sequence[float],
    alpha: float,
    spending: Spending = "obrien-fleming",
    two_sided: bool = True,
) -> list[float]:
    """The p to beat at each look, so that all the looks together reject with chance `alpha`.

    `fractions` are the rising shares of the final size, ending in 1. A look's threshold does not
    depend on later looks.
    """
    if not all(a < b <= 1 for a, b in zip((0, *fractions), fractions, strict=False)):
        raise ValueError("The looks are rising shares above 0, and at most 1.")
    sides = 2 if two_sided else 1
    # Where the summed score of the studies that have not yet stopped lies, and with what chance.
    score, mass = np.zeros(1), np.ones(1)
    before, spent, thresholds = 0.0, 0.0, []
    for fraction in fractions:
        step, scale = np.sqrt(fraction - before), np.sqrt(fraction)
        allowed = _spent(fraction, alpha / sides, spending) - spent

        def excess(z: float, now: tuple = (score, mass, step, scale, allowed)) -> float:
            score, mass, step, scale, allowed = now
            return mass @ special.ndtr((score - z * scale) / step) - allowed

        z = _FAR if excess(_FAR) >= 0 else optimize.brentq(excess, -_FAR, _FAR, xtol=1e-10)
        thresholds.append(float(sides * stats.norm.sf(z)))
        nodes, weights = special.roots_legendre(_GRID)
        low, high = scale * (-z if two_sided else -_FAR), scale * z
        reached = low + (high - low) * (nodes + 1) / 2
        density = stats.norm.pdf(reached[:, None], score, step) @ mass
        score, mass = reached, density * weights * (high - low) / 2
        before, spent = fraction, spent + allowed
    return thresholds
