"""The one record of where participants' data has been copied.

The study's folder is searched for databases, and any other copy is in the log before its first
byte is written. A database copy that can be read is asked whom it holds.
"""

import logging
import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection

from rightreason.db import engines, events, identities, placement
from rightreason.db.database import Database
from rightreason.db.errors import StorageError
from rightreason.db.identities import Identity

_logger = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Copy:
    kind: str
    """The command that made it."""
    path: Path


@contextmanager
def backing_up(database: Database, path: Path) -> Iterator[None]:
    """Log the backup that the block writes. A database that cannot be written is still copied."""
    note = None
    if path.suffix != ".db" or not path.resolve().is_relative_to(database.folder.resolve()):
        with suppress(StorageError), database.writing() as connection:
            note = events.record_copy(connection, "copying", path)
    try:
        yield
    finally:
        try:
            with database.writing() as connection:
                events.forget(connection, note or "")
                if path.exists():
                    events.record_copy(connection, "backup", path)
        except StorageError as error:
            if path.exists():
                _logger.warning("The backup is made, but the log does not list it. %s", error)


def database_copies(database: Database, log: list[events.Event]) -> list[Path]:
    """Every other database file in the study's folder or its log, half-written ones included."""
    files = set()
    for path in database.folder.resolve().rglob("*.db*"):
        if path.name.endswith((".db", ".db-wal")):
            files.add(path.with_suffix(".db"))
    for event in log:
        if event.kind in ("backup", "copying"):
            path = Path(event.details["path"])
            files.update(each for each in (path, *path.parent.glob(".partial-*")) if each.is_file())
    return sorted(path for path in files if path.resolve() != database.file)


def ask(path: Path, question: Callable[[Connection], T]) -> T | None:
    """The answer of this copy, or None if it cannot be read."""
    with (
        suppress(StorageError),
        Database(path.parent, engines.sqlite_url(path)) as copy,
        copy.snapshot() as connection,
    ):
        return question(connection)
    return None


def full_log(connection: Connection, simulated: bool = False) -> list[events.Event]:
    """The cohort's log, with the backups that were begun and never ended."""
    return events.history(connection, simulated=simulated) + events.history(connection, "copying")


def holding(database: Database, person: Identity) -> tuple[tuple[Copy, ...], set[str]]:
    """The copies that hold this person or may, and the digests of the tokens they have there."""
    with database.connect() as connection:
        log, their_log = full_log(connection), full_log(connection, person.simulated)
    copies = {
        Path(path): event.details.get("by", event.kind)
        for event in their_log
        if (path := event.details.get("path"))
        and event.kind != "copying"
        and event.arrivals >= person.number
    }
    backups = {Path(event.details["path"]) for event in log if event.kind == "backup"}
    digests = {person.token_digest}
    for path in database_copies(database, log):
        people = ask(path, identities.everyone)
        theirs = {each.token_digest for each in people or () if each.is_same_person(person)}
        digests |= theirs
        parts = [part for part in placement.parts_of(path)[:2] if part.is_file()]
        if theirs or (people is None and any(_mentions(part, person) for part in parts)):
            copies |= dict.fromkeys(parts, "backup" if path in backups else "database")
        elif people is not None:
            copies.pop(path, None)
    return tuple(Copy(kind, path) for path, kind in copies.items()), digests


def _mentions(path: Path, person: Identity) -> bool:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return data.find(person.pseudonym.encode()) >= 0
    except ValueError:
        return False  # It is empty.
    except OSError:
        return True
