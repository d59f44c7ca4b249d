"""Taking one person out of exports, reports, coding sheets and payment lists.

Every other byte stays as it is, since coders and researchers write in these files.
"""

import csv
import html
import io
import json
import re
import shutil
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rightreason.db.fieldwork.participants import fold
from rightreason.db.fieldwork.references import token_digest
from rightreason.db.withdrawal.copy_register import mentions
from rightreason.db.withdrawal.traces import Trace, quote_digest
from rightreason.study.errors import UserError
from rightreason.study.files import replacing
from rightreason.study.tables import HEADER_WITHIN_ROWS, MOST_BYTES, SEPARATORS

Row = dict[str, str]

_TABLES = ("participants", "trials", "answers")
_PEOPLE = Path("data/study-participants_data.csv")
_ID_LISTS = ("approve.txt", "bonuses.txt", "returns.txt")
_ID_TABLES = ("payments.csv", "one-side-only.csv", "recruiter-ids.csv")
_WORKBOOKS = (".xlsx", ".xlsm")
# Reports of version 0.1 quote free text, in a table of questions and answers.
_QUOTE = re.compile(r"<tr><td[^>]*>([^<]*)</td><td[^>]*>([^<]*)</td></tr>\n")
_BYTE_ORDER_MARK = "\ufeff"


@dataclass
class Redactor:
    traces: Sequence[Trace]
    recruit_digest: str | None
    pay: list[Row] = field(default_factory=list)
    """The lines that were taken out of any payments.csv."""

    def redact(self, path: Path) -> bool:
        """Whether the file held them. Raises `UserError` or `OSError` if it still may."""
        name = path.name
        if name in (*_ID_LISTS, *_ID_TABLES):
            return self._recruits(path)
        if name in (f"study-{table}_data.csv" for table in _TABLES) or (
            path.parent.name == "excel" and name in (f"{table}.csv" for table in _TABLES)
        ):
            return self._export_table(path)
        if name == "report.html":
            return self._report(path)
        if path.suffix.lower() in _WORKBOOKS:
            return self._workbook(path)
        if name != "coding.json" and path.suffix.lower() not in (".csv", ".tsv", ".txt"):
            return False
        if not self._ids or not mentions(path, self._ids):
            return False
        if name == "coding.json":
            return self._coding_results(path)
        _drop_rows(path, lambda row: fold(row["id"]) in self._ids, ["id"])
        if mentions(path, self._ids):
            raise self._by_hand()
        return True

    def appears_in(self, path: Path) -> bool:
        """For a file that cannot be read as a table."""
        words = set(re.split(r'[\s,;|"]+', _read(path).replace("\0", "")))
        return (
            shows_a_stay(path, self.traces)
            or not words.isdisjoint(self._ids)
            or any(self._is_recruit({"recruiter_id": word}) for word in words)
        )

    @cached_property
    def _ids(self) -> set[str]:
        return {name for each in self.traces for name in each.texts}

    def _by_hand(self) -> UserError:
        return UserError(f"Delete the rows with these ids in it: {', '.join(sorted(self._ids))}.")

    def _recruits(self, path: Path) -> bool:
        try:
            headed = path.name in _ID_TABLES
            return _drop_rows(path, self._is_recruit, ["recruiter_id"], headed=headed)
        except UserError:
            # It may be the researcher's own file of that name, and of no concern.
            if self.appears_in(path):
                raise
            return False

    def _is_recruit(self, row: Row) -> bool:
        # An apostrophe leads an id that a spreadsheet would run as a formula.
        typed = row["recruiter_id"]
        spellings = {token_digest(fold(each)) for each in (typed, typed.removeprefix("'"))}
        if (theirs := self.recruit_digest in spellings) and "decision" in row:
            self.pay.append(row)
        return theirs

    def _export_table(self, path: Path) -> bool:
        """Another run of the study gives the same pseudonym to someone who came at another time."""
        if not mentions(path, (each.pseudonym for each in self.traces)):
            return False
        stays = {(each.pseudonym, each.version): each for each in self.traces}
        people, keys = path.parent.parent / _PEOPLE, ["participant", "version"]
        for _, row in _records(_read(people), keys) if people.is_file() else ():
            if row and (stay := stays.get(key := (row["participant"], row["version"]))):
                came = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(round(stay.started_at)))
                written = row.get("started_at", "")
                if re.fullmatch(r"\d{4}-\d\d-\d\d(T.*Z)?", written) and not came.startswith(
                    written
                ):
                    del stays[key]
        return _drop_rows(path, lambda row: (row["participant"], row["version"]) in stays, keys)

    def _report(self, path: Path) -> bool:
        # Someone else may have written the same words, so each answer takes one row with it.
        due = Counter(quote for each in self.traces for quote in each.texts.values())

        def without(row: re.Match[str]) -> str:
            quote = quote_digest(*map(html.unescape, row.groups()))
            due[quote] -= 1
            return "" if due[quote] >= 0 else row[0]

        page = _read(path)
        return _rewrite(path, page, _QUOTE.sub(without, page))

    def _coding_results(self, path: Path) -> bool:
        try:
            found = json.loads(text := _read(path))
            rows = [row for row in found["disagreements"] if row["id"] not in self._ids]
        except (ValueError, LookupError, TypeError):
            raise self._by_hand() from None
        kept = json.dumps(found | {"disagreements": rows}, indent=2, ensure_ascii=False)
        return _rewrite(path, text, kept + "\n")

    def _workbook(self, path: Path) -> bool:
        """A coder's own file. Saving it again could lose what else is in it."""
        if self._ids and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as book:
                parts = (each for each in book.infolist() if each.file_size <= MOST_BYTES)
                for content in map(book.read, parts):
                    if any(name.encode() in content for name in self._ids):
                        raise self._by_hand()
        return False


def shows_a_stay(path: Path, traces: Sequence[Trace]) -> bool:
    """Every study has the same pseudonyms, so the version must be there too."""
    return path.is_file() and any(
        mentions(path, [each.pseudonym]) and mentions(path, [each.version]) for each in traces
    )


def _read(path: Path) -> str:
    """Bytes that are not UTF-8 go back as they came."""
    return path.read_bytes().decode("utf-8", "surrogateescape")


def _rewrite(path: Path, before: str, after: str) -> bool:
    if after != before:
        with replacing(path.resolve()) as partial:
            partial.touch()
            shutil.copymode(path, partial)
            partial.write_bytes(after.encode("utf-8", "surrogateescape"))
    return after != before


def _drop_rows(
    path: Path, is_theirs: Callable[[Row], bool], columns: list[str], *, headed: bool = True
) -> bool:
    text = _read(path)
    records = _records(text, columns, headed=headed)
    return _rewrite(
        path, text, "".join(raw for raw, row in records if not (row and is_theirs(row)))
    )


def _records(text: str, columns: list[str], *, headed: bool = True) -> Iterator[tuple[str, Row]]:
    """Each record as it is written, and its cells by column: none down to the header."""
    if text.startswith(_BYTE_ORDER_MARK):
        yield _BYTE_ORDER_MARK, {}
        text = text[1:]
    if "\0" in text:
        raise UserError("It is not UTF-8 text. Save it as 'CSV UTF-8'.")
    separator, start, header = _header(text, columns) if headed else (",", -1, columns)
    for at, (raw, cells) in enumerate(_split(text, separator, strict=True)):
        row = dict(zip(header, [*cells, *[""] * len(header)], strict=False))
        yield raw, row if at > start else {}


def _header(text: str, columns: list[str]) -> tuple[str, int, list[str]]:
    """The separator, the header's place among the records, and its names."""
    for separator in SEPARATORS:
        top = zip(range(HEADER_WITHIN_ROWS), _split(text, separator, strict=False), strict=False)
        for at, (_, cells) in top:
            if set(columns) <= set(names := [fold(cell) for cell in cells]):
                return separator, at, names
    raise UserError(f"It has no column '{columns[0]}', so take their rows out of it by hand.")


def _split(text: str, separator: str, *, strict: bool) -> Iterator[tuple[str, list[str]]]:
    spanned: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.StringIO(text, newline=""):
            spanned.append(line)
            yield line

    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    try:
        for cells in csv.reader(lines(), delimiter=separator, strict=strict):
            yield "".join(spanned), [cell.strip() for cell in cells]
            spanned.clear()
    except csv.Error:
        # A stray quotation mark would take other people's rows along.
        raise UserError("It has a stray quotation mark. Mend that.") from None
