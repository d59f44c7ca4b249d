"""Codes that stand for a missing answer, such as -99, which must never be averaged in."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from rightreason.analysis.contrast.rows import Cells, label, labels
from rightreason.analysis.tables import is_missing
from rightreason.study.errors import UserError
from rightreason.study.tables import fold_name

# The last are Stata's .a to .z, and a run of dashes, dots or question marks.
_SAYS_MISSING = re.compile(
    r"missing( value| data)?|refused|declined|skipped|unanswered|blank|undefined|sysmis|n\.a\.?|"
    r"no (answer|response|data)|not (answered|applicable|asked|available|shown)|"
    r"prefer not to (say|answer|respond)|\.[a-z]|[-.?]+"
)
_LONG_CODE = re.compile(r"6{2,}|7{2,}|8{2,}|9+[6-9](\.9+)?")
_NEGATIVE_CODES = (-1, -2, -7, -8, -9)


def clear_codes(
    cells: Cells,
    answered: Sequence[str],
    numbers: Sequence[str],
    missing: Sequence[object],
    genuine: Sequence[object],
    ends: tuple[float, float] | None,
) -> None:
    """Empty the cells that hold a missing answer, and refuse a likely code that nobody named.

    A bare code in `missing` is for the `answered` columns, and COLUMN=CODE for that column alone.
    """
    kept = {label(str(each)) for each in genuine}
    codes: dict[str, set[str]] = {column: set() for column in (*answered, *numbers)}
    for each in map(str, missing):
        name, _, code = each.partition("=")
        matching = [column for column in codes if code and fold_name(column) == fold_name(name)]
        for column in matching or answered:
            codes[column].add(label(code if matching else each))
    for column, named in codes.items():
        given = labels(cells.frame[column])
        said = {text for text in given.unique() if _SAYS_MISSING.fullmatch(text)} - kept
        cells.frame = cells.frame.assign(
            **{column: cells.frame[column].mask(given.isin(named | said), "")}
        )

    alone = [[column] for column in numbers]
    # `--ends` refuses whichever answers lie outside them.
    for columns in alone if ends else [answered, *alone]:
        texts = pd.concat([cells.frame[column] for column in columns])
        present = set(labels(texts[~is_missing(texts)]).unique())
        if suspects := likely_codes(present) - kept:
            raise _unnamed_code(cells, columns, min(suspects), bare=columns is answered)


def _unnamed_code(cells: Cells, columns: Sequence[str], code: str, *, bare: bool) -> UserError:
    found = cells.frame[list(columns)].apply(labels) == code
    column = found.any().idxmax()
    return UserError(
        f"In column '{column}', {code} in row {found[column].idxmax()} looks like a code for a "
        f"missing answer. If it is one, add --missing={code if bare else f'{column}={code}'}. "
        f"If it is a true value, add --genuine={code}."
    )


def _number(text: str) -> float | None:
    plain = text.replace(",", ".")
    return float(plain) if re.fullmatch(r"-?\d{1,15}(\.\d+)?|-?\.\d+", plain) else None


def likely_codes(texts: Collection[str]) -> set[str]:
    """The usual codes among these labels, where they stand apart from all other answers."""
    numbers = {text: value for text in texts if (value := _number(text)) is not None}
    values = sorted(set(numbers.values()))
    if any(text[:1].isalpha() for text in texts) and all(map(_is_code, values)):
        return {*numbers, *{"none"}.intersection(texts)}
    apart = {*_far_end(values), *(-each for each in _far_end([-v for v in reversed(values)]))}
    apart |= _lone_negatives(values) | _high_digits(values)
    return {text for text, value in numbers.items() if value in apart}


def _is_long_code(value: float) -> bool:
    return bool(_LONG_CODE.fullmatch(f"{abs(value):.15g}"))


def _is_code(value: float) -> bool:
    return _is_long_code(value) or value in (*_NEGATIVE_CODES, 8, 9)


def _far_end(values: list[float]) -> list[float]:
    """Codes such as 98 and 99 at the top, further from the rest than half of its range."""
    found: list[float] = []
    for at in range(len(values) - 1, 0, -1):
        if not _is_long_code(values[at]):
            break
        gap, spread = values[at] - values[at - 1], values[at - 1] - values[0]
        # 77 or 88 is a likelier true score than 99.
        nines = "99" in f"{values[-1]:.15g}"
        if gap >= max(spread / 2 if nines else spread, 10):
            found = values[at:]
    return found


def _lone_negatives(values: list[float]) -> set[float]:
    """Codes below answers that are otherwise never negative."""
    below, rest = [v for v in values if v < 0], [v for v in values if v >= 0]
    if not (below and rest and all(map(_is_code, below))):
        return set()
    two_sided = -below[0] == rest[-1] and values != [-1, 0, 1]
    runs_on = below[-2:] == [-2, -1] and rest[0] == 0
    return set() if two_sided or runs_on else set(below)


def _high_digits(values: list[float]) -> set[float]:
    """9 beyond a scale of up to seven points, or 8 beyond one of up to five."""
    points = [value for value in values if value >= 0 and not _is_long_code(value)]
    scale = [value for value in points if value not in (8, 9)]
    if len(scale) < 2 or not all(value.is_integer() for value in scale):
        return set()
    return set(points) - set(scale) if scale[-1] <= (5 if 8 in points else 7) else set()
