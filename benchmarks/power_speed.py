"""Simulated studies a second: `power`'s test against a loop over statsmodels' GEE.

python benchmarks/power_speed.py
"""

import time

import numpy as np
import pandas as pd
import statsmodels.api as sm

from rightreason.analysis.inference.comparison import Comparison
from rightreason.analysis.inference.term import Term
from rightreason.analysis.planning.model import answers
from rightreason.analysis.planning.population import Population

PER_ARM, TRIALS, RUNS, GEE_RUNS = 60, 12, 4000, 40


def main() -> None:
    person, trial = np.indices((2 * PER_ARM, TRIALS)).reshape(2, -1)
    rows = pd.DataFrame({"participant": person, "trial": trial, "item": trial, "pair": 0})
    rows["level"] = np.where(person < PER_ARM, "a", "b")
    population, rng = Population(0.5, 0.355), np.random.default_rng(0)

    began = time.process_time()
    test = Comparison.of(rows, Term())
    for batch in answers(rows, population, RUNS, rng, Term()):
        test.p_values(batch, "two-sided")
    ours = (time.process_time() - began) / RUNS

    began = time.process_time()
    arm = sm.add_constant((person < PER_ARM).astype(float))
    fitted = [
        sm.GEE(correct.astype(float), arm, person, family=sm.families.Binomial()).fit().pvalues[1]
        for batch in answers(rows, population, GEE_RUNS, rng, Term())
        for correct in batch.T
    ]
    peer = (time.process_time() - began) / len(fitted)
    print(f"Two arms of {PER_ARM} people, {TRIALS} trials; drawing the answers is included.")
    print(f"power: {1e3 * ours:.3f} ms a study. GEE: {1e3 * peer:.1f} ms. Ratio: {peer / ours:.0f}")


if __name__ == "__main__":
    main()
