"""What `contrast` refuses before it reads the table."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from rightreason.analysis.contrast.rows import label
from rightreason.analysis.inference import Alternative
from rightreason.analysis.inference.spending import Spending
from rightreason.study.errors import UserError, did_you_mean

MOST_LEVELS = 50


def check_columns(
    outcomes: list[str],
    condition: str | None,
    levels: list[str],
    item: str | None,
    scale: bool,
    reverse: Sequence[str],
    ends: tuple[float, float] | None,
) -> None:
    if len(set(map(label, levels))) < len(levels) or (condition and not levels):
        raise UserError("Name two different levels, or more, as in --levels saliency plain.")
    if len(levels) > MOST_LEVELS:
        raise UserError(f"A test takes at most {MOST_LEVELS} levels. Pool some, as in a+b.")
    if not (outcomes or levels) or (levels and bool(outcomes) != bool(condition)):
        raise UserError(
            "Give both --outcome and --condition, or neither if the --levels are columns."
        )
    if item and len(outcomes) > 1 and not scale:
        raise UserError("Several --outcome columns are already the items. Leave out --item.")
    if scale and len(outcomes) < 2:
        raise UserError("A scale needs its items: repeat --outcome for each column.")
    if reverse and not (scale and ends and set(reverse) <= set(outcomes)):
        raise UserError(
            "--reverse names --outcome columns of a --scale, and needs its --ends, such as 1 5."
        )


def filters_of(where: Sequence[str]) -> dict[str, str]:
    """Each COLUMN=VALUE, by column."""
    parts = [each.partition("=") for each in ([where] if isinstance(where, str) else where)]
    filters = {column.strip(): value for column, _, value in parts if column.strip() and value}
    if len(filters) < len(parts):
        raise UserError("--where takes each column once, with its value, as in --where block=a+b.")
    return filters


def check_question(
    levels: list[str],
    against: float | None,
    by: str | None,
    by_levels: Sequence[object],
    baseline: str | None,
    numbers: dict[str, str | None],
    signal: str | None,
    success: str | None,
    undecided: str | None,
) -> None:
    for group in (
        {**numbers, "signal": signal},
        {"by": by, "baseline": baseline},
        {"signal": signal, "undecided": undecided},
    ):
        if len(given := [name for name, value in group.items() if value]) > 1:
            raise UserError(f"--{given[0]} and --{given[1]} do not go together. Run one at a time.")
    if by_levels and not by:
        raise UserError("--by-levels needs --by, which names their column.")
    slope = numbers["trend"] or numbers["moderator"]
    if len(levels) < 2 and against is None and not (by or baseline or slope or signal):
        raise UserError(
            "Name two different levels, as in --levels saliency plain, or a value to test "
            "against, as in --against 0.5."
        )
    if against is not None and (slope or signal):
        raise UserError("A slope or d′ is tested against zero. Leave out --against.")
    if undecided is not None and success is not None and label(undecided) == label(success):
        raise UserError("--undecided and --success name the same answer. Change one.")


def check_settings(
    alternative: str,
    spending: str,
    level: float,
    margin: float | None,
    against: float | None,
    undecided_score: float | None,
) -> None:
    if undecided_score is not None and not 0 <= undecided_score <= 1:
        raise UserError("--undecided-score is a share: 0.25 for a guess among four, or 0 as wrong.")
    for name, value, kind in (
        ("alternative", alternative, Alternative),
        ("spending", spending, Spending),
    ):
        if value not in get_args(kind):
            raise UserError(f"There is no {name} '{value}'. {did_you_mean(value, get_args(kind))}")
    if not 0.5 <= level < 1:
        raise UserError(f"The interval's level is {level}. Give a share such as 0.95.")
    if margin is not None and not (0 < margin < np.inf and level > 0.5):
        raise UserError("The margin is above 0, in the outcome's units: 0.1 for 10 points.")
    if against is not None and not np.isfinite(against):
        raise UserError("--against takes a number, such as 0.5.")
