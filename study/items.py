"""A grid's rows, from the table of questionnaire items that a researcher brings."""

from pathlib import Path
from typing import NamedTuple

from rightreason.study.errors import UserError
from rightreason.study.tables import Columns, fold, read_columns

LABEL_COLUMNS = ("label", "text", "statement", "question", "item")
VALUE_COLUMNS = ("value", "id", "name", "item")
REVERSE_COLUMNS = ("reverse", "reversed")
_REVERSED = {
    **dict.fromkeys(("yes", "y", "true", "x", "r", "1"), True),
    **dict.fromkeys(("no", "n", "false", "0", "-", ""), False),
}


class Item(NamedTuple):
    value: str
    label: str
    reverse: bool


def read_items(path: Path) -> list[Item]:
    label, table = _read(path)
    columns, items = table.columns, []
    values = next(columns[name] for name in (*VALUE_COLUMNS, label) if name in columns)
    marks = next((columns[name] for name in REVERSE_COLUMNS if name in columns), [""] * len(values))
    for row, value, text, mark in zip(table.rows, values, columns[label], marks, strict=True):
        if not (value and text):
            lacking = "value" if text else label
            raise UserError(f"Row {row} of {path.name} has no {lacking}. Fill it in, or delete it.")
        if fold(mark) not in _REVERSED:
            raise UserError(
                f"Row {row} of {path.name} has {mark!r:.40} for reverse. Write yes or no."
            )
        items.append(Item(value, text, _REVERSED[fold(mark)]))
    if not items:
        raise UserError(f"{path.name} has no items under its header. Add some.")
    return items


def _read(path: Path) -> tuple[str, Columns]:
    """The table, under the first name for its statements that it has."""
    faults = []
    for label in LABEL_COLUMNS:
        others = [name for name in (*VALUE_COLUMNS, *REVERSE_COLUMNS) if name != label]
        try:
            return label, read_columns(path, [label], others)
        except UserError as fault:
            if f"no column '{label}'" not in str(fault):
                raise
            faults.append(fault)
    raise faults[0]
