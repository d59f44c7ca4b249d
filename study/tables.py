"""The one reader for the tables that users bring: CSV, TSV, xlsx and Qualtrics exports."""

import csv
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from rightreason.study.errors import UserError, did_you_mean

MOST_BYTES = 500_000_000
MOST_CELLS = 50_000_000
MOST_ROWS = 5_000_000
LONGEST_LINE = 500_000
HEADER_WITHIN_ROWS = 50
SEPARATORS = (",", ";", "\t", "|")
_PREVIEWS = ("survey preview", "preview", "survey test", "test")


@dataclass(frozen=True)
class Columns:
    columns: dict[str, list[str]]
    """Cells as stripped text."""
    rows: list[int]
    """Each cell's row number in the file."""
    left_out: dict[str, int]
    """How many rows were dropped, by reason."""
    usual_decimal: str | None
    others: dict[str, list[str]] = field(default_factory=dict)
    """If they were asked for, the remaining columns, by their headers as written."""
    time_zones: dict[str, str] = field(default_factory=dict)
    """For each column of times whose zone Qualtrics names."""


class NoColumnError(UserError):
    """No row of the table holds every required name."""


def fold(text: str) -> str:
    """A label as it is compared: without regard to case, spacing or how accents are composed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def fold_name(text: str) -> str:
    """A column's name as it is compared: `Participant ID` is `participant_id`."""
    return re.sub(r"[\s_-]", "", fold(text))


def read_columns(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
    others: bool = False,
) -> Columns:
    """Read the named columns, however the file spells their case and spacing.

    The header is the first row that holds every required name, under whichever separator or on
    whichever sheet. Optional columns that the file lacks are absent from the result.
    """
    path = Path(path)
    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".sav", ".zip"):
        raise UserError(f"{path.name} is not a CSV, TSV or xlsx file. Save it as one of those.")
    _refuse_if_large(path, path.stat().st_size)
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _read_workbook(path, required, optional, sheet, others)
        if _count_lines(path) > MOST_ROWS:
            raise _too_long(path)
        tops = {mark: _top(_text_rows(path, mark, encoding, strict=False)) for mark in SEPARATORS}
        mark, start = _find_headers(path, tops, required)[0]
        rows = _text_rows(path, mark, encoding, strict=True)
        decimal = None if mark == ";" else "."
        return _collect(path, rows, start, [*required, *optional], decimal, others)
    except UnicodeError:
        raise UserError(
            f"{path.name} is not {encoding.removesuffix('-sig').upper()} text. "
            "Save it as 'CSV UTF-8' or as xlsx."
        ) from None


def _refuse_if_large(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise UserError(
            f"{path.name} holds more than {MOST_BYTES // 10**6} MB. Remove the unused columns."
        )


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))


def _too_long(path: Path) -> UserError:
    return UserError(
        f"{path.name} has more than {MOST_ROWS:,} lines or {MOST_CELLS:,} cells. Split it."
    )


def _text_rows(path: Path, mark: str, encoding: str, *, strict: bool) -> Iterator[Sequence[str]]:
    try:
        file = path.open(encoding=encoding, newline="")
    except LookupError:
        raise UserError(f"'{encoding}' is not an encoding. Try utf-16 or cp1252.") from None
    spanned: list[str] = []
    # The module's own limit on a cell is lower than ours on a line.
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))

    def lines() -> Iterator[str]:
        while line := file.readline(LONGEST_LINE + 1):
            if len(line) > LONGEST_LINE:
                raise UserError(f"{path.name} has a line of more than {LONGEST_LINE:,} characters.")
            spanned.append(line)
            yield line

    with file:
        reader = csv.reader(lines(), delimiter=mark, skipinitialspace=True)
        try:
            for row in reader:
                if strict and len(spanned) > 1:
                    # A stray quotation mark swallows the rows after it, and only this shows it.
                    next(csv.reader(spanned, reader.dialect, strict=True))
                spanned.clear()
                yield row
        except csv.Error as error:
            if strict:
                cause = f"({error}). Look for"
                if sum(map(len, spanned)) > LONGEST_LINE:
                    cause = (
                        f"on: a quoted cell has more than {LONGEST_LINE:,} characters. "
                        "Shorten it, or look for"
                    )
                raise UserError(
                    f"{path.name} cannot be read from line {reader.line_num - len(spanned) + 1} "
                    f"{cause} a stray quotation mark there."
                ) from None


def _read_workbook(
    path: Path, required: Sequence[str], optional: Sequence[str], sheet: str | None, others: bool
) -> Columns:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _refuse_if_large(path, sum(member.file_size for member in archive.infolist()))
            # openpyxl reads only some parts, so it can miss damage.
            if archive.testzip() is not None:
                raise zipfile.BadZipFile
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            pages = {page.title: page for page in book.worksheets}
            names = [name for name in pages if sheet is None or fold(name) == fold(sheet)]
            if sheet is not None and not names:
                raise UserError(f"{path.name} has no sheet '{sheet}'. {did_you_mean(sheet, pages)}")
            tops = {name: _top(_sheet_rows(pages[name])) for name in names}
            found = _find_headers(path, tops, required)
            if len(found) > 1:
                raise UserError(
                    f"Several sheets of {path.name} have these columns: "
                    f"{', '.join(name for name, _ in found)}. Choose one with --sheet, or keep one."
                )
            name, start = found[0]
            return _collect(
                path, _sheet_rows(pages[name]), start, [*required, *optional], ".", others
            )
    except (UserError, PermissionError, MemoryError):
        raise
    # On damage, openpyxl and the zip and XML readers under it raise errors of every kind.
    except Exception:
        raise UserError(
            f"{path.name} is not a readable xlsx workbook. Save it again, without a password."
        ) from None


def _sheet_rows(page: Any) -> Iterator[Sequence[str]]:
    # Some writers record a wrong size, which would cut the sheet short.
    page.reset_dimensions()
    for row in page.iter_rows(values_only=True):
        yield [_cell_text(value) for value in row]


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else str(value)


def _top(rows: Iterator[Sequence[str]]) -> list[Sequence[str]]:
    return list(islice(rows, HEADER_WITHIN_ROWS))


def _find_headers(
    path: Path, tops: dict[str, list[Sequence[str]]], required: Sequence[str]
) -> list[tuple[str, int]]:
    """Each way of reading the file that shows the required names in one row, and that row.

    Without names, it is the first of the widest rows.
    """
    wanted = {fold_name(name) for name in required}
    found: list[tuple[str, int]] = []
    widest: list[tuple[str, int]] = []
    nearest: tuple[int, int, list[str]] = (0, 0, [])
    for way, rows in tops.items():
        for number, row in enumerate(rows):
            names = [cell.strip() for cell in row if cell.strip()]
            matched = len(wanted & {fold_name(name) for name in names})
            if wanted and matched == len(wanted):
                found.append((way, number))
                break
            if (matched, len(names)) > nearest[:2]:
                nearest, widest = (matched, len(names), names), [(way, number)]
    if found or (widest and not wanted):
        return found or widest
    if not nearest[2]:
        raise UserError(f"{path.name} is empty, in its first {HEADER_WITHIN_ROWS} rows at least.")
    present = {fold_name(name) for name in nearest[2]}
    absent = next(name for name in required if fold_name(name) not in present)
    offer = did_you_mean(absent, [name[:60] for name in nearest[2][:200]])
    raise NoColumnError(f"{path.name} has no column '{absent}'. {offer}")


def _is_qualtrics_heading(name: str, cell: str) -> bool:
    """Under the header come the questions' text and, except in a workbook, the import ids."""
    return '"ImportId"' in cell or (name, cell) == ("responseid", "Response ID")


def _collect(
    path: Path,
    rows: Iterable[Sequence[str]],
    start: int,
    names: list[str],
    decimal: str | None,
    others: bool,
) -> Columns:
    numbered = islice(enumerate(rows, start=1), start, None)
    written = next(numbered)[1]
    header = [fold_name(cell) for cell in written]
    positions = {}
    for name in names:
        alike = [at for at, each in enumerate(header) if each == fold_name(name)]
        # Qualtrics has both Q1_1 and Q11.
        exact = [at for at in alike if fold(written[at]) == fold(name)]
        if len(alike) > 1 and not (len(exact) == 1 and name[-1:].isdigit()):
            raise UserError(f"{path.name} has two columns named '{name}'. Rename one.")
        if alike:
            positions[name] = (exact or alike)[0]
    named = set(positions.values())
    for at, cell in enumerate(written if others else ()):
        if at not in named:
            title = cell.strip()
            positions[title if title and title not in positions else f"{title} ({at + 1})"] = at
    columns: dict[str, list[str]] = {name: [] for name in positions}
    # Cells repeat, and one string for each distinct text keeps a long table small.
    shared: dict[str, str] = {}
    index: list[int] = []
    left_out: Counter[str] = Counter()
    marks_previews = [
        i for i, name in enumerate(header) if name in ("status", "distributionchannel")
    ]
    qualtrics, cells, zones = False, 0, dict[str, str]()
    initial = next(iter(positions), "")[:1].lower()
    for number, row in numbered:
        cells += max(len(row), len(header))
        if cells > MOST_CELLS or number > MOST_ROWS:
            raise _too_long(path)
        if not "".join(row).strip():
            continue
        if "".join(row[len(header) :]).strip():
            raise UserError(
                f"Row {number} of {path.name} has more cells than the header. "
                "Put quotation marks around text or numbers that hold the separator."
            )
        if len(index) <= 1 and any(map(_is_qualtrics_heading, header, row)):
            qualtrics, index, columns = True, [], {name: [] for name in positions}
            for name, at in positions.items():
                if at < len(row) and (zone := re.search(r'"timeZone":\s*"([^"]+)"', row[at])):
                    zones[name] = zone[1].replace("\\/", "/")
            continue
        row = [*row, *[""] * (len(header) - len(row))]
        if qualtrics and any(fold(row[i]) in _PREVIEWS for i in marks_previews):
            left_out["Qualtrics preview"] += 1
            continue
        texts = [row[position].strip() for position in positions.values()]
        if texts[0][:1].lower() == initial and list(map(fold_name, row)) == header:
            left_out["repeated header"] += 1
            continue
        index.append(number)
        for column, text in zip(columns.values(), texts, strict=True):
            column.append(shared.setdefault(text, text))
    rest = {name: columns.pop(name) for name, at in positions.items() if at not in named}
    return Columns(columns, index, dict(left_out), decimal, rest, zones)
