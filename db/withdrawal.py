"""Erasing one participant, down to the bytes in the file."""

import logging
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from rightreason.db import events, identities, places, tables, whereabouts
from rightreason.db.database import Database
from rightreason.db.errors import StorageError
from rightreason.db.identities import Identity
from rightreason.db.references import token_digest
from rightreason.db.whereabouts import Copy
from rightreason.study.errors import UserError

_logger = logging.getLogger(__name__)

WITHDRAWN_FILE = "withdrawn.txt"
"""The digest of each withdrawn token, kept outside the database so that it outlasts its loss."""

_people = tables.participants
_PERSONAL = (tables.submissions, tables.playback_errors, tables.recruits)
_POSTGRES_KEEPS = (
    "PostgreSQL's write-ahead log holds the erased rows until it is recycled, and so do any "
    "backups that the server makes itself."
)


@dataclass(frozen=True, slots=True)
class Withdrawal:
    participant: str
    copies: tuple[Copy, ...]
    """Backups, exports, reports and payment lists that hold the person, or may."""
    warning: str | None
    """Why erased bytes may linger in the database's files, if they may."""
    erased_now: bool = True
    """False if they had left the database before, by a withdrawal or a restore."""


def withdraw(folder: Path, person: str, *, database: str | None = None) -> Withdrawal:
    """Erase whoever has this reference, recruiter id or pseudonym. A count of them stays.

    If it is interrupted, calling it again finishes it.

    Args:
        folder: The study's folder.
        person: A reference, a recruiter id or a pseudonym.
        database: A database URL. By default `responses.db` in the folder.

    Returns:
        The `participant`, the `copies` that still hold them, and any `warning`.

    Example:
        >>> rightreason.withdraw("paid-study", "ann").erased_now
        True
    """
    with Database.open(folder, database, create=False) as opened:
        who = _identify(opened, person)
        _remember(opened.folder, {who.token_digest})
        with opened.writing() as connection:
            query = select(_people).where(_people.c.id == who.pseudonym).with_for_update()
            row = connection.execute(query).first()
            if present := row is not None and token_digest(row.token) == who.token_digest:
                erase(connection, row)
                events.record(connection, "erasing", person=asdict(who))
        copies, digests = whereabouts.holding(opened, who)
        _remember(opened.folder, digests)
        obstacle = scrub(opened)
        if obstacle is None:
            with opened.writing() as connection:
                for note, pending in unfinished(connection).items():
                    if pending == who:
                        events.forget(connection, note)
        warning = obstacle or (None if opened.file else _POSTGRES_KEEPS)
        return Withdrawal(who.pseudonym, copies, warning, present)


def identify(folder: Path, person: str, *, database: str | None = None) -> Identity:
    """Whom `withdraw` would erase."""
    with Database.open(folder, database, create=False) as opened:
        return _identify(opened, person)


def unfinished(connection: Connection) -> dict[str, Identity]:
    """Whose rows are deleted, though the files have not been rewritten; by their note's id."""
    notes = events.history(connection, "erasing")
    return {note.id: Identity(**note.details["person"]) for note in notes}


def remembered(folder: Path) -> set[str]:
    path = folder / WITHDRAWN_FILE
    return set(path.read_text("utf-8-sig", "replace").split()) if path.exists() else set()


def erase(connection: Connection, person: Any) -> None:
    places.lock(connection, person.simulated)
    if person.status in places.HOLDING:
        places.release(connection, places.Seat.of(person))
    for table in _PERSONAL:
        connection.execute(delete(table).where(table.c.participant == person.id))
    connection.execute(delete(_people).where(_people.c.id == person.id))
    remains = {"simulated": person.simulated, "version": person.version, "arm": person.arm}
    connection.execute(
        insert(tables.withdrawals), {"token_digest": token_digest(person.token), **remains}
    )


def scrub(database: Database) -> str | None:
    """Rewrite the files without their deleted rows. Returns what went wrong, if anything."""
    try:
        with database.connect() as connection:
            if not database.file:
                names = ", ".join(table.name for table in (_people, *_PERSONAL))
                connection.execution_options(isolation_level="AUTOCOMMIT")
                connection.exec_driver_sql(f"VACUUM FULL {names}")
                return None
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                return (
                    "Another program was reading the database, so the erased bytes are still in "
                    "its files. Close that program."
                )
    except StorageError as error:
        return f"The rows are deleted, but the files could not be rewritten without them. {error}"
    return None


def _identify(database: Database, typed: str) -> Identity:
    name = typed.strip().encode(errors="replace").decode()
    with database.snapshot() as connection:
        matches = identities.named(identities.everyone(connection), name)
        matches = matches or identities.named([*unfinished(connection).values()], name)
        log = whereabouts.full_log(connection)
    if not matches:
        # A restore may have left them in a copy alone.
        for path in whereabouts.database_copies(database, log):
            matches += identities.named(whereabouts.ask(path, identities.everyone) or [], name)
    if not matches:
        raise UserError(
            f"No participant has the reference, recruiter id or pseudonym '{name[:80]}'. Check it "
            "for a slip; or they may be erased already. References look like K7QM-3XWD-9FDA. "
            "Pseudonyms look like P000012, and are listed by `rightreason export`."
        )
    if not all(matches[0].is_same_person(each) for each in matches):
        others = sorted({each.pseudonym for each in matches} - {name.upper()})
        raise UserError(
            f"'{name}' is one person's pseudonym and also the recruiter id of {others[0]}. "
            f"Name {others[0]}, or the first person's recruiter id."
            if others
            else f"'{name}' is not in the database, and its copies give that pseudonym to "
            "different people. Name the person's reference or recruiter id."
        )
    return matches[-1]


def _remember(folder: Path, digests: set[str]) -> None:
    try:
        if new := digests - remembered(folder):
            with (folder / WITHDRAWN_FILE).open("a", encoding="utf-8") as file:
                file.write("".join(f"{digest}\n" for digest in sorted(new)))
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        _logger.warning("If the database is lost, a restore will miss this withdrawal: %s", error)
