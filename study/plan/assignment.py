"""Who joins which arm, and which counterbalancing each place in an arm gets."""

from collections.abc import Mapping
from itertools import product
from math import gcd, lcm, prod

from rightreason.study.base import Frozen, shuffled
from rightreason.study.spec.study import Study


def choose_arm(study: Study, filled: Mapping[str, int], arrival: int) -> str:
    """An arm with the fewest people who finished or are active. Ties go by seed and arrival."""
    candidates = shuffled(study.arm_names, study.seed, "arm", arrival)
    return min(candidates, key=lambda arm: filled.get(arm, 0))


class Cell(Frozen):
    """One combination of all that is counterbalanced."""

    side: int
    """By how many positions the stimuli of every trial move on."""
    order: int
    """1 reverses the trials of balanced blocks."""
    rotation: int
    """Which view a rotating block starts with."""
    sequence: int
    """The row of the Latin square of counterbalanced blocks."""
    draw: int = 0
    """Which stretch of each pool of trials is drawn."""


def _levels(study: Study) -> tuple[int, int, int, int]:
    """How many sequences, rotations, orders and sides there are."""
    trials = [study.trials_in(block) for block in study.blocks]
    reversible = any(
        block.order == "balanced" and (block.draw or sum(trial.count for trial in held)) > 1
        for block, held in zip(study.blocks, trials, strict=True)
    )
    sizes = {study.size_of(trial) for held in trials for trial in held if trial.balance}
    return (
        sum(block.counterbalance for block in study.blocks) or 1,
        lcm(*(len(block.rotate) or 1 for block in study.blocks)),
        1 + reversible,
        max(lcm(*sizes), 2),
    )


def cell_count(study: Study) -> int:
    return prod(_levels(study))


def cells(study: Study) -> list[Cell]:
    """The full crossing, pools apart. Each run of this many places in an arm holds every cell."""
    return [
        Cell(side=side, order=order, rotation=rotation, sequence=sequence)
        for sequence, rotation, order, side in product(*map(range, _levels(study)))
    ]


def draws(study: Study) -> int:
    """After how many places every trial of every pool has been drawn equally often."""
    pools = [
        (sum(trial.count for trial in study.trials_in(block, arm)) or 1, block.draw)
        for block in study.blocks
        if block.draw
        for arm in study.arm_names
    ]
    return lcm(*(size // gcd(size, drawn) for size, drawn in pools))


def cell_of(study: Study, place: int) -> tuple[int, Cell]:
    """The place's round, and its cell. Both are the same in every arm.

    Cells and draws each go round in turn, so either is even long before a round has crossed them.
    """
    crossing, turns = cells(study), draws(study)
    round_, at = divmod(place, len(crossing) * turns)
    cell = shuffled(crossing, study.seed, "cells", round_)[at % len(crossing)]
    draw = (at + at // lcm(len(crossing), turns)) % turns
    return round_, cell.model_copy(update={"draw": draw})
