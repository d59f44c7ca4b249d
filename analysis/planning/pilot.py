"""How much people, trials and agent pairs vary in a pilot's answers."""

from dataclasses import replace

import numpy as np

from rightreason.analysis.dataset import Dataset
from rightreason.analysis.inference.layout import averaging, joint, varies
from rightreason.analysis.inference.mixed import standard_deviations
from rightreason.analysis.outcomes import observations
from rightreason.analysis.planning.assumptions import is_rating
from rightreason.analysis.planning.design import Design
from rightreason.analysis.planning.population import Population
from rightreason.analysis.selection import TRIAL, comparison


def population_of(pilot: Dataset, design: Design) -> Population | None:
    """The pilot's variation and its mean at the last level; None where its answers cannot say.

    Its effect is not taken: a pilot is too small to measure that.
    """
    contrast = design.contrast
    if design.has_earlier_block:
        # That block is simulated too, so what it explains must stay in people's variation.
        contrast = contrast.model_copy(update={"covariate": None})
    rows = observations(pilot, contrast)
    test, rating = comparison(rows, contrast, "pairs"), is_rating(pilot.study, contrast)
    y = rows["y"].to_numpy()[test.kept]
    if test.obstacle or not varies(y, test.cell).all():
        return None
    base = float((averaging(test.cell) @ y)[-1])
    population = Population(base, base)
    trial = joint(rows["trial"].factorize(use_na_sentinel=False)[0][test.kept])
    if len(y) == test.people:
        residuals = y - (averaging(test.cell) @ y)[test.cell]
        sd = float(residuals.std(ddof=int(test.cell.max()) + 1))
        return replace(population.uniform(), residual_sd=sd) if rating else population
    if not rating and test.paired and not test.repeated and not test.term.omnibus:
        correlation = np.corrcoef(np.array(test.sides(rows["y"])))[0, 1]
        return replace(population, correlation=max(float(correlation), 0))
    sds = standard_deviations(test, y, trial, binary=not rating, by_pair=test.noun != TRIAL)
    return replace(population, **sds) if sds else None
