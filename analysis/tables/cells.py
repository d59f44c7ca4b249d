"""What the text in a cell means: a label, a number, or nothing."""

import re

import numpy as np
import pandas as pd

from rightreason.study.errors import UserError
from rightreason.study.tables import fold

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
_WITHHELD_BY_PROLIFIC = ("data_expired", "consent_revoked")
_BLANKS = ("", "na", "n/a", "<na>", "nan", "null", ".", "-", "–", "—")
MISSING = frozenset({*_BLANKS, *_SPREADSHEET_ERRORS, *_WITHHELD_BY_PROLIFIC})
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.isin([text for text in cells.unique() if fold(text) in MISSING])


def _grouped(text: str, mark: str) -> bool:
    """Whether `mark` could be separating thousands here."""
    return re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d{mark}]\d*)?", text) is not None


def _decimal_mark(texts: dict[str, str], cells: pd.Series, usual: str | None) -> str:
    """The mark that the column's own values show to be the decimal one."""
    shown: dict[str, str] = {}
    doubtful: dict[str, str] = {}
    for cell, text in texts.items():
        for mark, other in (".,", ",."):
            if mark not in text or not re.fullmatch(r"[-+\d.,e]+", text):
                continue
            if not _grouped(text, mark):
                shown.setdefault(mark, cell)
            elif text.count(mark) > 1:
                shown.setdefault(other, cell)
            else:
                doubtful.setdefault(mark, cell)
    if len(shown) == 2:
        raise UserError(
            f"Column '{cells.name}' mixes decimal marks: {_where(cells, shown['.'])} and "
            f"{_where(cells, shown[','])}. Use one throughout."
        )
    if shown:
        return next(iter(shown))
    for mark, cell in doubtful.items():
        if mark != usual:
            raise UserError(
                f"In column '{cells.name}', {_where(cells, cell)} could hold decimals or "
                "thousands. Name the decimal mark with --decimal, or save plain numbers."
            )
    return "."


def _where(cells: pd.Series, cell: str) -> str:
    return f"'{cell[:40]}' in row {cells.index[cells == cell][0]}"


def to_numbers(
    cells: pd.Series, *, decimal: str | None = None, usual: str | None = "."
) -> pd.Series:
    """A column of text as floats, with NaN where a cell is missing.

    The decimal mark is `decimal`, or else the one that the values show. Where they could be read
    both ways (1,234), only the file's `usual` mark is taken for granted.
    """
    present = [cell for cell in cells.unique() if fold(cell) not in MISSING]
    texts = {
        cell: re.sub(r"(?<=\d)[ '’](?=\d{3})| ?%$", "", fold(cell).replace("−", "-"))
        for cell in present
    }
    mark = decimal or _decimal_mark(texts, cells, usual)
    thousands = "," if mark == "." else "."
    values = {}
    for cell, text in texts.items():
        plain = text.replace(thousands, "").replace(mark, ".")
        misplaced = thousands in text and not _grouped(text, thousands)
        if misplaced or not _NUMBER.fullmatch(plain) or not abs(float(plain)) < 1e100:
            raise UserError(
                f"In column '{cells.name}', {_where(cells, cell)} is not a number. "
                "Correct it, or empty the cell."
            )
        values[cell] = float(plain) / (100 if cell.endswith("%") else 1)
    return cells.map(values).astype(np.float64)
