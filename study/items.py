"""A grid's rows, from the table of questionnaire items that a researcher brings.

Rows are part of a study's version, so a table that could be read always gives the same rows. What
looks misread is a doubt, which `check` refuses and which stops no stored study from loading.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rightreason.study.errors import UserError
from rightreason.study.tables import Columns, NoColumnError, fold, read_columns

LABEL_COLUMNS = ("label", "text", "statement", "question", "item")
VALUE_COLUMNS = ("value", "id", "name", "item")
REVERSE_COLUMNS = ("reverse", "reversed")
# These count only in a table that has none of `LABEL_COLUMNS`.
_FURTHER_LABELS = (
    *("item text", "question text", "statement text", "item wording", "question wording"),
    *("wording", "prompt", "items", "statements", "questions", "item label", "description"),
)
_FURTHER_VALUES = ("item id", "question id", "code", "item code", "variable", "variable name")

_REVERSE_HEADER = re.compile(r"r|rev|.*(revers|inver[st]|negative|recod|flip).*")
_DIRECTION_HEADER = re.compile(
    r"(item)?(key|keyed|keying|direction|scoring|coding|polarity|valence)"
)
_WORDS = {
    **dict.fromkeys(("r", "(r)", "reverse", "reversed", "reverse scored", "negative"), True),
    **dict.fromkeys(("", "normal", "forward", "direct", "positive"), False),
}
_YES_OR_NO = {
    **_WORDS,
    **dict.fromkeys(("yes", "y", "true", "x", "1", "*", "✓", "✔"), True),
    **dict.fromkeys(("no", "n", "false", "0", "-"), False),
}
_DIRECTIONS = {
    **_WORDS,
    **dict.fromkeys(("-", "−", "–", "-1", "−1", "neg"), True),
    **dict.fromkeys(("+", "1", "+1", "pos"), False),
}
_CODE = re.compile(r"[\w.#-]*\d[\w.)-]*")
_MARKED_IN_TEXT = re.compile(r"[(\[](r|rev\.?|reversed?( scored| coded)?)[)\]]", re.IGNORECASE)


class Item(NamedTuple):
    value: str
    label: str
    reverse: bool


class ItemSheet(NamedTuple):
    items: list[Item]
    marks: str | None
    """The column that says which items are reversed."""
    doubts: list[str]
    unread: list[str]


def read_items(path: Path) -> ItemSheet:
    label, table = _read(path)
    columns, doubts = table.columns | table.others, []
    value = next(name for name in (*_value_columns(label), label) if name in table.columns)
    for row, code, text in zip(table.rows, columns[value], columns[label], strict=True):
        if not (code and text):
            lacking = "value" if text else label
            raise UserError(f"Row {row} of {path.name} has no {lacking}. Fill it in, or delete it.")
    if not table.rows:
        raise UserError(f"{path.name} has no items under its header. Add some.")

    rest = {name: cells for name, cells in columns.items() if name not in (label, value)}
    usual = (name for name in REVERSE_COLUMNS if name in table.columns)
    marks = next(usual, None) or next(filter(_meanings, rest), None)
    turned = [False] * len(table.rows)
    if marks:
        try:
            turned = _reversed(path, marks, table.rows, rest.pop(marks))
        except UserError as doubt:
            if marks in REVERSE_COLUMNS:
                raise
            doubts.append(str(doubt))
    doubts += _misread_statements(path, label, columns)
    doubts += _unread_marks(path, rest, turned)
    items = [Item(*each) for each in zip(columns[value], columns[label], turned, strict=True)]
    return ItemSheet(items, marks, doubts, [name for name, cells in rest.items() if any(cells)])


def _read(path: Path) -> tuple[str, Columns]:
    """The table, under the first name for its statements that it has."""
    faults = []
    for label in (*LABEL_COLUMNS, *_FURTHER_LABELS):
        known = (*_value_columns(label), *REVERSE_COLUMNS)
        try:
            optional = [name for name in known if name != label]
            return label, read_columns(path, [label], optional, others=True)
        except NoColumnError as fault:
            faults.append(fault)
    raise faults[0]


def _value_columns(label: str) -> tuple[str, ...]:
    return VALUE_COLUMNS if label in LABEL_COLUMNS else (*VALUE_COLUMNS, *_FURTHER_VALUES)


def _letters(header: str) -> str:
    return re.sub(r"[\W_]", "", fold(header))


def _meanings(header: str) -> dict[str, bool]:
    """Whether each mark under this header means reversed. A minus does so only as a direction."""
    if _REVERSE_HEADER.fullmatch(_letters(header)):
        return _YES_OR_NO
    return _DIRECTIONS if _DIRECTION_HEADER.fullmatch(_letters(header)) else {}


def _reversed(path: Path, header: str, rows: list[int], cells: list[str]) -> list[bool]:
    meanings = _meanings(header)
    for row, cell in zip(rows, cells, strict=True):
        if fold(cell) not in meanings:
            mend = "+ or -" if meanings is _DIRECTIONS else "yes or no"
            raise UserError(
                f"Row {row} of {path.name} has {cell!r:.40} for {header}. Write {mend}."
            )
    return [meanings[fold(cell)] for cell in cells]


def _misread_statements(path: Path, label: str, columns: dict[str, list[str]]) -> Iterator[str]:
    shown = columns[label]
    only_codes = all(map(_CODE.fullmatch, shown))
    for name, cells in columns.items():
        named_so = _letters(name) in map(_letters, (*LABEL_COLUMNS, *_FURTHER_LABELS))
        longer = all(cells) and sum(map(len, cells)) > sum(map(len, shown))
        if longer and (named_so or only_codes):
            yield (
                f"Participants would read the column '{label}' of {path.name}, such as "
                f"{shown[0]!r:.40}, and not '{name}'. Name the column of statements 'label', and "
                "that of their ids 'value'; or delete the column that they should not read."
            )
            break
    if marked := next(filter(_MARKED_IN_TEXT.search, shown), None):
        yield (
            f"{path.name} marks {marked!r:.60} as reversed in its text, where participants would "
            "read it. Move the mark to a column 'reverse'."
        )


def _unread_marks(path: Path, columns: dict[str, list[str]], turned: list[bool]) -> Iterator[str]:
    """A header in any language can stand above marks."""
    for name, cells in columns.items():
        folded = [fold(cell) for cell in cells]
        vocabularies = (_YES_OR_NO, _DIRECTIONS)
        readings = [
            [each[cell] for cell in folded] for each in vocabularies if {*folded} <= {*each}
        ]
        if any(len(set(each)) == 2 for each in readings) and turned not in readings:
            yield (
                f"The column '{name}' of {path.name} is not read, and may say which items are "
                "reversed. If so, name it 'reverse' and write yes or no in it. If not, delete it."
            )
