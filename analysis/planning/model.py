"""Simulated right-or-wrong answers, many data sets at a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rightreason.analysis.inference.comparison import Comparison
from rightreason.analysis.inference.estimate import Alternative
from rightreason.analysis.inference.proportions import fisher_p, mcnemar_p
from rightreason.analysis.planning.population import Population, centre
from rightreason.analysis.selection import layout
from rightreason.study.errors import UserError

# Batches of about this many answers keep memory flat.
BATCH = 500_000


def answers(
    rows: pd.DataFrame, population: Population, runs: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Batches of answers, with one row for each of `rows` and one column for each data set."""
    person, trial, pair = (
        pd.factorize(rows[name], use_na_sentinel=False)[0]
        for name in ("participant", "trial", "pair")
    )
    in_a = rows["in_a"].to_numpy()
    _, first, cell = np.unique(2 * trial + in_a, return_index=True, return_inverse=True)
    a, b = (centre(at, population.spread) for at in (population.accuracy_a, population.accuracy_b))
    middle, half = np.where(in_a[first], a, b)[:, None], (in_a[first] - 0.5)[:, None]
    step = max(1, BATCH // len(rows))
    for done in range(0, runs, step):
        size = min(step, runs - done)

        def draw(sd: float, units: np.ndarray, size: int = size) -> np.ndarray:
            return sd * rng.standard_normal((units.max() + 1, size), dtype=np.float32)[units]

        effect = draw(population.trial_sd, trial[first]) + draw(population.pair_sd, pair[first])
        by_cell = middle + draw(population.difficulty_sd, trial[first]) + half * effect
        logit = by_cell.astype(np.float32)[cell] + draw(population.person_sd, person)
        yield rng.random(logit.shape, dtype=np.float32) * (1 + np.exp(-logit)) < 1


def is_single_answer(comparison: Comparison) -> bool:
    return comparison.crossed is None and not comparison.repeated


def p_values(
    rows: pd.DataFrame,
    population: Population,
    *,
    over: str = "pairs",
    alternative: Alternative = "two-sided",
    runs: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The p that `analyze` would give for each of many simulated studies; NaN where none."""
    comparison = layout(rows, over)
    if not is_single_answer(comparison):
        batches = answers(rows, population, runs, rng)
        return np.concatenate([comparison.p_values(batch, alternative) for batch in batches])
    # With one answer a person and condition, the tests depend on the counts alone.
    n_a, n_b = map(len, comparison.sides(np.zeros(len(rows))))
    a, b = population.accuracy_a, population.accuracy_b
    if not comparison.paired:
        return fisher_p(
            rng.binomial(n_a, a, runs), n_a, rng.binomial(n_b, b, runs), n_b, alternative
        )
    spread = np.sqrt(a * (1 - a) * b * (1 - b))
    both = a * b + population.correlation * spread
    if both > min(a, b):
        raise UserError(
            f"With accuracies of {a:.1%} and {b:.1%}, the correlation is at most "
            f"{np.floor(100 * (min(a, b) - a * b) / spread) / 100}. Lower --correlation."
        )
    counts = rng.multinomial(n_a, [a - both, b - both, 1 - a - b + 2 * both], runs)
    return mcnemar_p(counts[:, 0], counts[:, 1], alternative)
