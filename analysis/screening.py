"""Whether a small model finds the key from the stimuli alone (after Chen et al. 2022).

The model is a linear discriminant on the few most telling features. Its accuracy on what it was
not fitted to is tested against the same procedure under shuffled keys, because the folds of a
cross-validation are not independent, and a binomial interval would be too narrow.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FEATURES_USED, MOST_FOLDS, SHUFFLES, ALPHA = 3, 20, 399, 0.05
FEWEST_TRIALS = 6
"""With fewer, or with fewer pairs, even a perfect score could be chance."""
NEAR_CHANCE = 0.15
"""A view is cleared only if its upper limit is within this of chance."""
SHRINKAGE = 0.05
"""Added to each variance, so that a feature that never varies by luck cannot take over."""
WIDE_MARGIN = 50
"""A lead of the right answer, in squared standard deviations, that earns a quarter of a trial."""

Numbers = NDArray[np.float64]
Labels = NDArray[np.intp]


class Example(NamedTuple):
    """One trial in one view."""

    pair: str | None
    stimuli: Sequence[Mapping[str, float]]
    """Each one's features."""
    key: str
    """With several stimuli, the right one's number, from "0"."""


@dataclass(frozen=True)
class _Table:
    names: list[str]
    rows: Numbers
    """A row for each stimulus. Where a trial has several, less their mean."""
    trial_of: Labels
    place_of: Labels
    group: Labels
    """For each trial, what is held out with it."""
    answers: int
    """Of single stimuli, how many different keys there are. Otherwise 0."""

    def classes(self, keys: Labels) -> Labels:
        row_keys = keys[self.trial_of]
        return row_keys if self.answers else (self.place_of == row_keys).astype(np.intp)


def screen_view(examples: Sequence[Example]) -> dict[str, Any]:
    """`low` is above `chance` exactly if the one-sided permutation test rejects at 5%."""
    table, keys = _tabulate(examples)
    sizes = np.bincount(table.trial_of)
    chance = 1 / table.answers if table.answers else float(np.mean(1 / sizes))
    folds = table.group % MOST_FOLDS
    accuracy, merit = _held_out(table, folds, keys)
    shuffled = [_held_out(table, folds, each)[1] for each in _shuffles(table, keys, sizes)]
    null = np.sort([merit, *shuffled])
    # The most extreme that still belong to the 95%.
    rare = int(ALPHA * len(null))
    low = merit - (null[-1 - rare] - chance)
    # A model that scores below chance has learnt nothing, which rules no more out than chance does.
    high = max(merit, chance) + (chance - null[rare])
    return {
        "accuracy": round(accuracy, 4),
        "low": round(float(np.clip(low, 0, accuracy)), 4),
        "high": round(float(np.clip(high, accuracy, 1)), 4),
        "chance": round(chance, 4),
        "p": round(float(np.mean(null >= merit)), 4),
        "trials": len(examples),
        "held_out": "pairs" if len({each.pair for each in examples}) > 1 else "trials",
        "units": int(table.group.max()) + 1,
        "used": _used(table, keys),
    }


def _tabulate(examples: Sequence[Example]) -> tuple[_Table, Labels]:
    names = sorted({name for each in examples for stimulus in each.stimuli for name in stimulus})
    blocks = [
        np.array([[stimulus.get(name, 0.0) for name in names] for stimulus in each.stimuli])
        for each in examples
    ]
    is_single = len(blocks[0]) == 1
    rows = np.concatenate(blocks if is_single else [each - each.mean(0) for each in blocks])
    # A ratio to the usual size of a difference: one huge difference must not hide many small ones.
    rows -= np.median(rows, axis=0) * is_single
    rows = np.tanh(rows / (2 * np.quantile(abs(rows), 0.75, axis=0) + 1e-9))
    has_pairs = len({each.pair for each in examples}) > 1
    units = [each.pair if has_pairs and each.pair else f" {at}" for at, each in enumerate(examples)]
    answers, keys = np.unique([each.key for each in examples], return_inverse=True)
    table = _Table(
        names=names,
        rows=rows / (rows.std(0) + 1e-9),
        trial_of=np.repeat(np.arange(len(blocks)), [len(each) for each in blocks]),
        place_of=np.concatenate([np.arange(len(each)) for each in blocks]),
        group=np.unique(units, return_inverse=True)[1],
        answers=len(answers) if is_single else 0,
    )
    return table, keys if is_single else answers.astype(np.intp)[keys]


def _fit(rows: Numbers, classes: Labels, count: int) -> tuple[Labels, Numbers, Numbers]:
    """The chosen features, each class's means of them, and their variances within the classes."""
    members = np.eye(count)[classes]
    sizes, centre = members.sum(0), rows.mean(0)
    means = np.where(sizes[:, None], members.T @ rows / sizes.clip(min=1)[:, None], centre)
    between = sizes @ (means - centre) ** 2 / len(rows)
    within = (rows**2).mean(0) - centre**2 - between + SHRINKAGE
    chosen = np.argsort(-between / within, kind="stable")[:FEATURES_USED]
    return chosen, means[:, chosen], within[chosen]


def _held_out(table: _Table, folds: Labels, keys: Labels) -> tuple[float, float]:
    """The accuracy, and the same moved by up to half a trial for how clearly it was won.

    With few trials many shuffled keys also score 100%, and would hide a glaring leak. Single
    stimuli weight each key equally. Ties share the credit.
    """
    classes, count = table.classes(keys), table.answers or 2
    fits = np.zeros((len(classes), count))
    for fold in range(folds.max() + 1):
        tested = folds[table.trial_of] == fold
        chosen, means, within = _fit(table.rows[~tested], classes[~tested], count)
        fits[tested] = -((table.rows[tested][:, None, chosen] - means) ** 2 / within).sum(2)
    if not table.answers:
        odds = fits[:, 1] - fits[:, 0]
        fits = np.full((len(keys), table.place_of.max() + 1), -np.inf)
        fits[table.trial_of, table.place_of] = odds
    best = fits >= fits.max(1, keepdims=True) - 1e-9
    right = best[np.arange(len(keys)), keys] / best.sum(1)
    weights = 1 / np.bincount(keys)[keys] if table.answers else None
    is_key = np.arange(fits.shape[1]) == keys[:, None]
    margin = np.mean(fits[is_key] - np.where(is_key, -np.inf, fits).max(1))
    accuracy = float(np.average(right, weights=weights))
    clarity = float(margin / (abs(margin) + WIDE_MARGIN)) / (2 * len(keys))
    return round(accuracy, 9), round(accuracy + clarity, 9)


def _shuffles(table: _Table, keys: Labels, sizes: Labels) -> Iterator[Labels]:
    """Other keys that chance could have given. A pair's trials change together."""
    random, group = np.random.default_rng(0), table.group
    firsts = np.unique(group, return_index=True)[1]
    if not table.answers:
        if np.prod(sizes[firsts], dtype=float) <= SHUFFLES + 1:
            turns = islice(product(*map(range, sizes[firsts])), 1, None)
            return ((keys + np.array(turn)[group]) % sizes for turn in turns)
        return ((keys + random.integers(sizes[firsts])[group]) % sizes for _ in range(SHUFFLES))
    if (keys == keys[firsts][group]).all():
        return (random.permutation(keys[firsts])[group] for _ in range(SHUFFLES))
    in_order = np.argsort(np.argsort(group, kind="stable"))
    orders = (np.lexsort((random.random(len(keys)), group)) for _ in range(SHUFFLES))
    return (keys[order][in_order] for order in orders)


def _used(table: _Table, keys: Labels) -> list[dict[str, Any]]:
    """The features of the model that is fitted to every trial."""
    chosen, means, _ = _fit(table.rows, table.classes(keys), table.answers or 2)
    return [
        {
            "feature": table.names[at],
            "higher_when_right": None if table.answers else bool(by_key[1] > by_key[0]),
        }
        for at, by_key in zip(chosen, means.T, strict=True)
        if np.ptp(by_key) > 1e-9
    ]


def largest_family(examples: Sequence[Example]) -> list[Example]:
    """One model serves either the trials that compare stimuli, or those that show one."""
    ((is_single, _),) = Counter(len(each.stimuli) == 1 for each in examples).most_common(1)
    return [each for each in examples if (len(each.stimuli) == 1) == is_single]


def verdict(result: Mapping[str, Any], is_explanation: bool) -> tuple[str, str]:
    """A word for programs, and a sentence."""
    if result["low"] > result["chance"]:
        if is_explanation:
            return "informative", "The model can find the key here."
        return "leak", "A leak: the key can be found without any true explanation."
    units = result["held_out"]
    if result["units"] < FEWEST_TRIALS:
        return "untested", f"It takes at least {FEWEST_TRIALS} {units} to tell."
    if result["accuracy"] == 1:
        return "untested", f"The model was always right, but on too few {units} to tell."
    if is_explanation:
        return (
            "at chance",
            "The model does not measurably beat chance. There may be nothing to see.",
        )
    if result["high"] > result["chance"] + NEAR_CHANCE:
        return "untested", f"A leak of up to {result['high']:.0%} cannot be ruled out. Add {units}."
    return "no leak found", "The model stays near chance."
