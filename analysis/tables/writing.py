"""Tables for spreadsheets, in which people's text stays text."""

import csv
import re
from functools import partial
from pathlib import Path

import pandas as pd

from rightreason.study.files import replacing

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_INNER_FORMULA = re.compile(r'[;\t\r\n](?=[ "]*[=+\-@＝＋－＠])')
_OTHER_SEPARATOR = re.compile(r"[;\t]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?(e[+-]?\d+)?")


def as_text(cell: object, *, split: bool) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads it.

    One that expects semicolons or tabs may `split` the cell, whatever its quotation marks.
    """
    if not isinstance(cell, str) or _SIGNED_NUMBER.fullmatch(cell):
        return cell
    text = _INNER_FORMULA.sub(r"\g<0>'", cell) if split else cell
    return f"'{text}" if _FORMULA.match(cell) else text


def write_csv(path: Path, frame: pd.DataFrame, *, spreadsheet: bool = True) -> None:
    """Write UTF-8 in which no cell runs as a formula.

    A file for a `spreadsheet` begins with the byte-order mark that Excel needs.
    """
    guard, quoted = partial(as_text, split=spreadsheet), False
    safe = frame.rename(columns=guard)
    for name in safe.columns:
        if pd.api.types.is_bool_dtype(safe[name]):
            # The one spelling that R, pandas and Excel all read as a truth value.
            safe[name] = safe[name].map({True: "TRUE", False: "FALSE"})
        elif not pd.api.types.is_numeric_dtype(safe[name]):
            texts = {cell: guard(cell) for cell in safe[name].dropna().unique()}
            quoted |= any(_OTHER_SEPARATOR.search(str(cell)) for cell in texts)
            if any(before != after for before, after in texts.items()):
                safe[name] = safe[name].map(texts)
    with replacing(path) as unfinished:
        safe.to_csv(
            unfinished,
            index=False,
            encoding="utf-8-sig" if spreadsheet else "utf-8",
            lineterminator="\r\n",
            quoting=csv.QUOTE_NONNUMERIC if quoted else csv.QUOTE_MINIMAL,
        )
