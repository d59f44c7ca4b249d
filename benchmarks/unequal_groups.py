"""False positives where boldness, the sizes of arms or dropout differ, and nothing else does.

python benchmarks/unequal_groups.py [RUNS]
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from rightreason.analysis.inference.comparison import Comparison
from rightreason.analysis.inference.mixed import mixed_model
from rightreason.analysis.inference.term import Term

ALPHA = 0.05
Case = tuple[pd.DataFrame, Term, np.ndarray, bool]
"""The rows, the term, a column of values for each run, and whether they are shares."""


def layout(sizes: tuple[int, ...], trials: int, occasions: int = 1) -> pd.DataFrame:
    person, item, occasion = np.indices((sum(sizes), trials, occasions)).reshape(3, -1)
    arm = np.repeat(range(len(sizes)), sizes)[person]
    return pd.DataFrame({"participant": person, "item": item, "arm": arm, "occasion": occasion})


def varied(rows: pd.DataFrame, cell: pd.Series, runs: int, rng: np.random.Generator) -> np.ndarray:
    """People with an SD of 0.8 and, where there are several items, an effect with one of 0.5."""
    people = 0.8 * rng.normal(size=(rows["participant"].max() + 1, runs))[rows["participant"]]
    items = rng.normal(size=(rows["item"].max() + 1, cell.max() + 1, runs))[rows["item"], cell]
    return people + 0.35 * items * rows["item"].any()


def bolder(
    rng: np.random.Generator, runs: int, sizes: tuple[int, ...], trials: int, options: int
) -> Case:
    """Everyone guesses. The first arm is undecided 40% of the time, and any other 5%."""
    rows = layout(sizes, trials)
    shape, levels = (len(rows), runs), tuple("abc"[: len(sizes)])
    undecided = rng.random(shape) < np.where(rows[["arm"]] == 0, 0.4, 0.05)
    values = np.where(undecided, 1 / options, rng.random(shape) < 1 / options)
    term = Term(levels, against=1 / options)
    return rows.assign(level=np.array(levels)[rows["arm"]]), term, values, True


def bolder_later(rng: np.random.Generator, runs: int, people: int) -> Case:
    rows, term, values, _ = bolder(rng, runs, (people, people), 1, 2)
    return rows.assign(participant=rows["participant"] % people), term, values, True


def main_effect(
    rng: np.random.Generator,
    runs: int,
    sizes: tuple[int, ...],
    trials: int,
    binary: bool,
    seen: float = 1,
) -> Case:
    """The arms are ax, ay, bx and by, and only y has an effect, of 1.5 logits."""
    rows = layout(sizes, trials)
    rows = rows[rng.random(len(rows)) < seen]
    values = varied(rows, rows["arm"], runs, rng) + 1.5 * (rows[["arm"]].to_numpy() % 2 - 0.5)
    if binary:
        values = 1.0 * (rng.random(values.shape) < special.expit(values))
    else:
        values = values + rng.logistic(size=values.shape)
    level = np.where(rows["arm"] < 2, "a", "b")
    return rows.assign(level=level, part=rows["arm"]), Term(), values, binary


def change(rng: np.random.Generator, runs: int, trials: int, given: int, own: bool = False) -> Case:
    """The lowest third of one arm give only `given` answers on the second occasion."""
    rows = layout((60, 60), trials, 2)
    skill = 2 * np.tile(np.sort(rng.normal(size=(60, runs)), axis=0), (2, 1))
    skill[60:] = 2 * rng.normal(size=(60, runs))
    rows = rows[(rows["participant"] >= 20) | (rows["occasion"] == 0) | (rows["item"] < given)]
    rows = rows.assign(item=rows["item"] + own * trials * rows["occasion"])
    values = skill[rows["participant"]] + rng.logistic(size=(len(rows), runs))
    values += varied(rows, 2 * rows["arm"] + rows["occasion"], runs, rng)
    names = {"level": np.array([*"ab"])[rows["arm"]], "by": np.array([*"uv"])[rows["occasion"]]}
    return rows.assign(**names), Term(by=("u", "v")), values, False


def cases(rng: np.random.Generator, runs: int) -> Iterator[tuple[str, str, int, Case]]:
    for sizes, trials, options in (
        ((60, 60), 1, 2),
        ((15, 15), 1, 2),
        ((20, 60), 1, 4),
        ((40, 40, 40), 1, 2),
        ((60, 60), 8, 4),
        ((60,), 1, 2),
        ((30,), 1, 4),
    ):
        name = f"{'bolder' if sizes[1:] else 'against chance'}, {options} options"
        yield name, _sum(sizes), trials, bolder(rng, runs, sizes, trials, options)
    yield "bolder the second time", "31", 1, bolder_later(rng, runs, 31)
    for sizes, trials, binary, seen in (
        ((40, 40, 15, 40), 1, True, 1),
        ((40, 40, 15, 40), 1, False, 1),
        ((8, 8, 3, 8), 1, False, 1),
        ((40, 40, 15, 40), 8, True, 1),
        ((20, 20, 8, 20), 24, True, 0.15),
    ):
        name = "main effect" + ("" if binary else ", rating")
        name += f", {1 - seen:.0%} missing" if seen < 1 else ""
        yield name, _sum(sizes), trials, main_effect(rng, runs, sizes, trials, binary, seen)
    yield "change, dropout", "60 + 60", 1, change(rng, runs, 1, 0)
    yield "change, dropout", "60 + 60", 8, change(rng, runs, 8, 0)
    yield "change, dropout partway", "60 + 60", 8, change(rng, runs, 8, 2)
    yield "the same, with new trials", "60 + 60", 8, change(rng, runs, 8, 2, own=True)


def _sum(sizes: tuple[int, ...]) -> str:
    return " + ".join(map(str, sizes))


def main() -> None:
    runs = int(sys.argv[1]) if sys.argv[1:] else 4000
    print("| Case | People | Trials | False positives |\n|---|---|---|---|")
    for name, people, trials, (rows, term, values, binary) in cases(np.random.default_rng(0), runs):
        p = Comparison.of(rows, term).p_values(values, "two-sided", binary=binary)
        print(f"| {name} | {people} | {trials} | {np.mean(p < ALPHA):.1%} |", flush=True)
    rng = np.random.default_rng(0)
    rows, term, values, _ = main_effect(rng, runs // 10, (20, 20, 8, 20), 8, binary=True)
    values[rng.random(values.shape) < 0.2] = 0.5
    fits = [mixed_model(rows, column, term, binary=True) for column in values.T]
    rate = np.mean([fit.p < ALPHA for fit in fits if fit.p is not None])
    print(f"| mixed model, main effect, 20% undecided | 20 + 20 + 8 + 20 | 8 | {rate:.1%} |")


if __name__ == "__main__":
    main()
