"""Power against the number of people, for one contrast in one design."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from rightreason.analysis.inference.layout import averaging, joint
from rightreason.analysis.planning.assumptions import total_sd
from rightreason.analysis.planning.design import Design
from rightreason.analysis.planning.model import answers, is_two_counts, p_of_counts
from rightreason.analysis.planning.population import Population
from rightreason.analysis.selection import TRIAL

# The search ends here. Counts cost little to simulate, so they go further and get more runs.
MOST_PER_ARM, MOST_PER_ARM_FOR_COUNTS, RUNS_FACTOR_FOR_COUNTS = 640, 20_480, 20
MOST_PER_ARM_WITHOUT_ITEMS = 2_560
FEWEST_PER_ARM = 5
LIMIT_RUNS, LIMIT_PEOPLE = 6_000, 20
# A size is refined until its 95% range is within this share of it.
PRECISION = 0.08


@dataclass(frozen=True)
class Size:
    """People to analyse in each arm, with the 95% range that the simulation's own error leaves."""

    per_arm: int
    low: int
    high: int


class Simulator:
    """How often the test rejects or, given a `margin`, shows equivalence."""

    def __init__(
        self,
        design: Design,
        population: Population,
        alpha: float,
        runs: int,
        seed: int,
        margin: float | None = None,
    ) -> None:
        self.design, self.alpha, self.seed, self.margin = design, alpha, seed, margin
        self.layout = design.test(design.rows(max(LIMIT_PEOPLE, design.rotations)))
        self.across_pairs = self.layout.noun != TRIAL
        self.binary = population.residual_sd is None
        undecided = self.binary and design.scores_guesses and population.undecided > 0
        self.test = self.layout.test_name(binary=self.binary, undecided=undecided)
        self.counts = is_two_counts(self.layout, population) and not undecided
        fast = self.counts and not margin
        self.runs = runs * RUNS_FACTOR_FOR_COUNTS if fast else runs
        self.most = MOST_PER_ARM if self.layout.crossed else MOST_PER_ARM_WITHOUT_ITEMS
        self.most = MOST_PER_ARM_FOR_COUNTS if fast else self.most
        self.assumed, self.population = population, self._fixed(population)
        self.known: dict[int, float] = {}
        self._sizes: dict[float, Size | None] = {}

    def _fixed(self, assumed: Population) -> Population:
        """A claim about the study's own pairs, or own clip, is about their own effect."""
        population = assumed if self.across_pairs else replace(assumed, pair_sd=0)
        if self.layout.crossed is None:
            population = replace(population, difficulty_sd=0, trial_sd=0, pair_sd=0)
        if is_two_counts(self.layout, population) and not self.counts:
            # Answers are drawn singly, so φ becomes the spread of skill that gives about that.
            shared = min(np.sin(population.correlation * np.pi / 2), 0.9)
            return replace(population, person_sd=float(1.7 * (shared / (1 - shared)) ** 0.5))
        if self.binary:
            return population
        return replace(
            population, residual_sd=(total_sd(assumed) ** 2 - population.spread**2) ** 0.5
        )

    def _successes(
        self, per_arm: int, runs: int, rng: np.random.Generator, *, noise: bool = True
    ) -> Iterator[np.ndarray]:
        rows, alternative = self.design.rows(per_arm), self.design.contrast.alternative
        test = self.design.test(rows)
        if test.obstacle:
            yield np.zeros(runs, dtype=bool)
        elif self.counts and not self.margin:
            yield p_of_counts(test, self.population, alternative, runs, rng) < self.alpha
        else:
            population = self.population.uniform() if self.counts else self.population
            for batch in answers(rows, population, runs, rng, test.term, noise=noise):
                x = _earlier_means(rows, batch) if noise and self.design.has_earlier_block else None
                if self.margin:
                    yield test.equivalences(batch, self.margin, self.alpha, binary=self.binary, x=x)
                else:
                    yield test.p_values(batch, alternative, binary=self.binary, x=x) < self.alpha

    def _power(self, per_arm: int, attempt: int) -> float:
        rng = np.random.default_rng([self.seed, per_arm, attempt])
        return float(np.concatenate(list(self._successes(per_arm, self.runs, rng))).mean())

    def at(self, per_arm: int) -> float:
        if per_arm not in self.known:
            self.known[per_arm] = self._power(per_arm, 0)
        return self.known[per_arm]

    @cached_property
    def limit(self) -> float:
        """The power with infinitely many people, which the items alone then bound.

        It decides whether any number of people will do, so it is the same for every seed.
        """
        if self.layout.crossed is None:
            return 1.0
        people, rng = max(LIMIT_PEOPLE, self.design.rotations), np.random.default_rng(0)
        runs = min(LIMIT_RUNS, 6 * self.runs)
        return float(np.concatenate(list(self._successes(people, runs, rng, noise=False))).mean())

    def levels_off(self, target: float) -> bool:
        """Whether the limit is so near the target that the least error would move the size far."""
        return self.limit < target + (1 - target) / 4

    def needed(self, target: float, most_attempts: int = 16) -> Size | None:
        """None if power levels off first, or the size is beyond the search."""
        if target not in self._sizes:
            self._sizes[target] = (
                None if self.levels_off(target) else self._search(target, most_attempts)
            )
        return self._sizes[target]

    def _probit(self, power: float) -> float:
        return float(special.ndtri(np.clip(power, 0.5 / self.runs, 1 - 0.5 / self.runs)))

    def _search(self, target: float, most_attempts: int) -> Size | None:
        high = FEWEST_PER_ARM
        while self.at(high) < target and high < self.most:
            high *= 2
        # On the flat of the curve one point can fall short by chance.
        error = np.sqrt(target * (1 - target) / self.runs)
        if self.at(high) < target - 2 * error:
            return None
        if high == FEWEST_PER_ARM:
            return Size(high, high, high)
        # Power's probit is nearly straight in the logarithm of the size. A flat curve needs a
        # longer base for its slope.
        low = high // 2
        if self.at(high) - self.at(low) < 6 * error and low > FEWEST_PER_ARM:
            low //= 2
        goal = self._probit(target)
        slope = max(
            (self._probit(self.at(high)) - self._probit(self.at(low))) / np.log(high / low), 0.1
        )
        scatter = 1.96 * error / (np.exp(-(goal**2) / 2) / np.sqrt(2 * np.pi)) / slope
        guess = np.log(high) + (goal - self._probit(self.at(high))) / slope
        roots: list[float] = []
        while len(roots) < 2 or (
            len(roots) < most_attempts and scatter / len(roots) ** 0.5 > PRECISION
        ):
            size = int(np.clip(round(np.exp(guess)), FEWEST_PER_ARM, self.most))
            reached = self._probit(self._power(size, len(roots) + 1))
            roots.append(np.log(size) + (goal - reached) / slope)
            guess = np.mean(roots)
        if np.exp(guess) > self.most:
            return None
        sizes = np.exp(guess + np.array([0, -1, 1]) * scatter / len(roots) ** 0.5)
        return Size(*(max(int(np.ceil(size)), FEWEST_PER_ARM) for size in sizes))


def _earlier_means(rows: pd.DataFrame, batch: np.ndarray) -> np.ndarray:
    """For each row, its person's mean in the earlier block."""
    person, earlier = joint(rows["participant"].to_numpy()), rows["level"].isna().to_numpy()
    means = np.full((person.max() + 1, batch.shape[1]), batch[earlier].mean())
    means[np.unique(person[earlier])] = averaging(person[earlier]) @ batch[earlier]
    return means[person]
