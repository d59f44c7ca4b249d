"""Simulated answers, many data sets at a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import linalg, special

from rightreason.analysis.inference.comparison import Comparison
from rightreason.analysis.inference.estimate import Alternative
from rightreason.analysis.inference.layout import joint
from rightreason.analysis.inference.proportions import fisher_p, mcnemar_p
from rightreason.analysis.inference.term import Term
from rightreason.analysis.planning.population import (
    Population,
    among_choices,
    centre,
    mean_accuracy,
)
from rightreason.study.errors import UserError

# Batches of about this many answers keep memory flat.
BATCH = 500_000
_LOGITS = np.linspace(-30, 30, 2401)


def _expected(
    rows: pd.DataFrame, cell: np.ndarray, population: Population, term: Term
) -> np.ndarray:
    """Each row's mean. The first group has A's, or for a slope rises by A − B with each unit."""
    a, b = population.accuracy_a, population.accuracy_b
    if term.detection:
        measure = np.where(cell // 2 == 0, a, b)
        d_prime, criterion = (measure, 0) if term.detection == "sensitivity" else (1, measure)
        return special.ndtr((0.5 - cell % 2) * d_prime - criterion)
    means = b + (a - b) * (cell == 0) * (rows["x"].to_numpy() if term.slope else 1)
    return means if population.residual_sd or not term.slope else np.clip(means, 0.01, 0.99)


def answers(
    rows: pd.DataFrame,
    population: Population,
    runs: int,
    rng: np.random.Generator,
    term: Term,
    *,
    noise: bool = True,
) -> Iterator[np.ndarray]:
    """Batches of answers, with one row for each of `rows` and one column for each data set.

    A row outside the term's cells has B's mean. Without `noise`, each answer is what infinitely
    many people would give on average, so that only the trials and pairs vary.
    """
    person, trial, pair = (
        pd.factorize(labels, use_na_sentinel=False)[0]
        for labels in (rows["participant"], rows["trial"], rows["pair"])
    )
    cell = term.cells(rows)
    # The term varies by one SD over items, and each cell bears its part of that.
    parts = linalg.pinv(term.weights) / np.sqrt(2 if term.omnibus else 1)
    parts = np.r_[parts, np.zeros_like(parts[:1])][cell]
    if term.slope:
        x = rows["x"].to_numpy()
        parts = parts * ((x - x.mean()) / (2 * x.std() or 1))[:, None]
    means = _expected(rows, cell, population, term)
    guess, undecided = (
        rows.reindex(columns=["guess"]).to_numpy(np.float32),
        np.zeros((len(rows), 1)),
    )
    if population.residual_sd is None and (offered := ~np.isnan(guess[:, 0])).any():
        means = means.astype(float)
        means[offered], undecided[offered] = among_choices(
            means[offered], guess[offered, 0], population.undecided
        )
    if population.residual_sd is None:
        effect_sd = np.hypot(population.trial_sd, population.pair_sd) * linalg.norm(parts, axis=1)
        spread = np.hypot(np.hypot(population.person_sd, population.difficulty_sd), effect_sd)
        kind = joint(*(pd.factorize(each)[0] for each in (means, spread)))
        first = np.unique(kind, return_index=True)[1]
        means = centre(means[first], spread[first])[kind]
    means, parts = means.astype(np.float32)[:, None], parts.astype(np.float32)

    step = max(1, BATCH // len(rows))
    for done in range(0, runs, step):
        size = min(step, runs - done)

        def draw(sd: float, units: np.ndarray, size: int = size) -> np.ndarray:
            return np.float32(sd) * rng.standard_normal((units.max() + 1, size), np.float32)

        latent = means + draw(population.difficulty_sd, trial)[trial]
        for part in parts.T:
            effect = draw(population.trial_sd, trial)[trial] + draw(population.pair_sd, pair)[pair]
            latent += part[:, None] * effect
        if not noise:
            if population.residual_sd is None:
                latent = np.interp(latent, _LOGITS, mean_accuracy(_LOGITS, population.person_sd))
                latent += undecided * (np.nan_to_num(guess) - latent)
            # Items that agree exactly would leave nothing to test against.
            yield latent + draw(1e-6, trial)[trial] * (cell[:, None] == 0)
            continue
        latent += draw(population.person_sd, person)[person]
        if population.residual_sd is None:
            right = rng.random(latent.shape, dtype=np.float32) * (1 + np.exp(-latent)) < 1
            if undecided.any():
                yield np.where(rng.random(latent.shape, np.float32) < undecided, guess, right)
            else:
                yield right
        else:
            yield latent + population.residual_sd * rng.standard_normal(latent.shape, np.float32)


def is_two_counts(test: Comparison, population: Population) -> bool:
    """Whether each person is right or wrong once in each of two conditions, or in one of them."""
    two = test.term.plain and len(test.term.levels) == 2 and population.residual_sd is None
    return two and test.crossed is None and not test.repeated


def p_of_counts(
    test: Comparison,
    population: Population,
    alternative: Alternative,
    runs: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The p of many studies that `is_two_counts`, whose tests need no single answer."""
    n_a, n_b = np.bincount(test.cell)
    a, b = population.accuracy_a, population.accuracy_b
    if not test.paired:
        x_a, x_b = rng.binomial(n_a, a, runs), rng.binomial(n_b, b, runs)
        return fisher_p(x_a, n_a, x_b, n_b, alternative)
    spread = np.sqrt(a * (1 - a) * b * (1 - b))
    both = a * b + population.correlation * spread
    if both > min(a, b) + 1e-12:
        raise UserError(
            f"With accuracies of {a:.1%} and {b:.1%}, the correlation is at most "
            f"{np.floor(100 * (min(a, b) - a * b) / spread) / 100}. Lower --correlation."
        )
    shares = np.maximum([a - both, b - both, 1 - a - b + 2 * both], 0)
    counts = rng.multinomial(n_a, shares, runs)
    return mcnemar_p(counts[:, 0], counts[:, 1], alternative)
