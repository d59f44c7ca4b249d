"""How often the primary test rejects with no true effect, and how often its interval covers one.

python benchmarks/false_positives.py [RUNS]
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rightreason.analysis.planning.model import Population, answers, is_single_answer, p_values
from rightreason.analysis.selection import layout

EFFECT = 0.15
# Missing answers are drawn again for each of this many groups of runs.
PATTERNS = 10


@dataclass(frozen=True)
class Case:
    people: tuple[int, int]
    trials: int
    pairs: int = 1
    sd: float = 0.0
    """Of the effect, in logits: across pairs if there are several, else across trials."""
    kind: str = "arms"
    """ "arms"; "twice" (each trial under both); "rotated" (under one); "own trials" (nested)."""
    missing: float = 0.0
    dropout: tuple[float, float] = (0.0, 0.0)
    accuracy: float = 0.55

    def __str__(self) -> str:
        people = "{} and {}".format(*self.people) if self.kind == "arms" else sum(self.people)
        gaps = [f"{self.missing:.0%} missing"] * bool(self.missing)
        gaps += ["{:.0%} and {:.0%} leave".format(*self.dropout)] * any(self.dropout)
        gaps += [f"accuracy {self.accuracy:.0%}"] * (self.accuracy != 0.55)
        cells = (self.kind, people, self.trials, self.pairs, f"{self.sd:g}", ", ".join(gaps))
        return " | ".join(map(str, cells))


GRID = [
    *(Case((n, n), trials, sd=sd) for n in (30, 100) for trials in (6, 12) for sd in (0, 0.5, 1)),
    Case((8, 8), 12, sd=0.5),
    Case((5, 40), 12),
    Case((20, 80), 12),
    Case((15, 60), 6, sd=1),
    Case((40, 40), 12, sd=0.5, missing=0.2),
    Case((25, 75), 12, sd=1, missing=0.4),
    Case((60, 60), 12, dropout=(0.3, 0.3)),
    Case((60, 60), 12, sd=0.5, dropout=(0.1, 0.5)),
    Case((60, 60), 12, sd=0.5, accuracy=0.9),
    Case((20, 20), 12, kind="twice"),
    Case((20, 20), 6, sd=1, kind="twice", missing=0.2),
    Case((24, 24), 12, sd=0.5, kind="rotated"),
    Case((24, 24), 12, sd=0.5, kind="own trials"),
    Case((60, 60), 12, pairs=6, sd=0.5),
    Case((30, 70), 24, pairs=8, sd=1, missing=0.2),
    *(Case((60, 60), 12, pairs, sd) for pairs in (4, 3, 2) for sd in (0, 0.5, 1)),
    Case((60, 60), 1),
    Case((25, 75), 1),
    Case((30, 30), 1, kind="twice"),
    Case((8, 40), 6, accuracy=0.9),
    # The `controlled` and `methods` templates: two pairs have one trial, and four have two.
    *(Case((60, 60), 10, pairs=6, sd=sd) for sd in (0, 0.5, 1)),
]


def rows_of(case: Case, rng: np.random.Generator) -> pd.DataFrame:
    everyone = sum(case.people)
    person, trial, side = np.indices((everyone, case.trials, 2)).reshape(3, -1)
    first_arm = np.arange(everyone) < case.people[0]
    seen = {
        "arms": side == first_arm[person],
        "twice": side >= 0,
        "rotated": side == (person + trial) % 2,
        "own trials": side == trial % 2,
    }[case.kind]
    leaves = rng.random(everyone) < np.where(first_arm, *case.dropout)
    last = np.where(leaves, rng.integers(case.trials, size=everyone), case.trials)
    seen &= (trial < last[person]) & (rng.random(len(seen)) >= case.missing)
    columns = {"participant": person, "trial": trial, "pair": trial % case.pairs, "in_a": side == 1}
    return pd.DataFrame(columns)[seen]


def population(case: Case, effect: float) -> Population:
    trial_sd, pair_sd = (case.sd, 0.0) if case.pairs == 1 else (case.sd / 2, case.sd)
    difficulty = 0.5 * (case.trials > 1)
    return Population(case.accuracy, case.accuracy - effect, 0.8, difficulty, trial_sd, pair_sd)


def false_positives(case: Case, runs: int, rng: np.random.Generator) -> float:
    null = population(case, 0)
    ps = [
        p_values(rows_of(case, rng), null, runs=runs // PATTERNS, rng=rng) for _ in range(PATTERNS)
    ]
    return float(np.mean(np.concatenate(ps) < 0.05))


def coverage(case: Case, runs: int, rng: np.random.Generator) -> float:
    covered: list[bool] = []
    for _ in range(PATTERNS):
        rows = rows_of(case, rng)
        test = layout(rows, "pairs")
        for batch in answers(rows, population(case, EFFECT), runs // PATTERNS, rng):
            if is_single_answer(test):
                results = (test.estimate(run, binary=True) for run in batch.T)
                covered += [result.low <= EFFECT <= result.high for result in results]
            else:
                fit = test.crossed.fit(test.cells(batch))
                covered += list(np.abs(fit.estimate - EFFECT) <= fit.half_width(0.95))
    return float(np.mean(covered))


def main() -> None:
    runs, rng = int(sys.argv[1]) if sys.argv[1:] else 10_000, np.random.default_rng(0)
    print("| Design | People | Trials | Pairs | SD | Also | False positives | Coverage |")
    print("|---" * 8 + "|")
    for case in GRID:
        rate, covers = false_positives(case, runs, rng), coverage(case, runs // 2, rng)
        print(f"| {case} | {rate:.1%} | {covers:.1%} |", flush=True)


if __name__ == "__main__":
    main()
