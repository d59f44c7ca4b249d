"""Putting a backup in the database's place, without losing what is there."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from rightreason.db.backups import kept_on_restore
from rightreason.db.backups.kept_on_restore import Dropped, KeptRows
from rightreason.db.backups.soundness import read_everything
from rightreason.db.connection import copies, engines, events, leases, placement, schema
from rightreason.db.connection.database import Database
from rightreason.db.connection.errors import DamagedError, MovedError
from rightreason.db.reading import lineage
from rightreason.db.withdrawal import copy_register, remembered
from rightreason.db.withdrawal.erasing import scrub
from rightreason.study.errors import UserError

_logger = logging.getLogger(__name__)

_NO_PREDECESSOR = (
    "There was no readable database to ask who has withdrawn since this backup. Withdrawals made "
    "in this folder were applied. Repeat any that were made elsewhere, or are not in withdrawn.txt."
)


@dataclass(frozen=True, slots=True)
class Restored:
    where: str
    participants: int
    replaced: Path | None
    """Where the database that was overwritten is kept."""
    erased_again: int
    """People in the backup who had withdrawn since."""
    dropped: Dropped
    """What is now in `replaced` alone."""
    links_kept: int
    """Classroom links made since the backup. They still work."""


def restore(
    folder: Path,
    backup_file: Path,
    *,
    database: str | None = None,
    overwrite: bool = False,
    force: bool = False,
) -> Restored:
    """Put a backup in the database's place. It refuses while a survey runs there.

    What is overwritten is backed up, and its log, withdrawals and links carry over. `force` takes
    a backup that seems to be another study's, or that has an unreadable row.

    Args:
        folder: The study's folder.
        backup_file: A file that `backup` wrote.
        database: A database URL. By default `responses.db` in the folder.
        overwrite: Replace a database that holds answers.
        force: Take a doubtful backup.

    Returns:
        How many `participants` there now are, what was `replaced`, and who was `dropped`.

    Example:
        >>> copy = rightreason.backup("my-study")
        >>> restored = rightreason.restore("my-study", copy.path, overwrite=True)
        >>> restored.participants == copy.participants
        True
    """
    folder, backup_file = Path(folder), Path(backup_file)
    if not backup_file.is_file():
        raise UserError(f"There is no backup at {backup_file}.")
    if not folder.is_dir():
        raise UserError(f"There is no study folder at {folder}.")
    with leases.copying(folder), Database(folder, engines.locate(folder, database)) as old:
        if old.file == backup_file.resolve():
            raise UserError(f"{backup_file} is the database itself. Name one of its backups.")
        placement.refuse_if_synced(old.file)
        with old.unserved(), _staged(folder, backup_file, force) as rows:
            kept = copies.unused_path(folder, "before-restore")
            readable, broken = _inspect(old, overwrite)
            if not readable:
                _vet(old, backup_file, rows, None, force)
            if broken:
                _move_aside(old, kept)
            with Database.open(folder, database) as target:
                # One transaction, so that nothing can be written between the copy and the swap.
                with target.writing() as connection:
                    if readable:
                        _vet(old, backup_file, rows, connection, force)
                        lost = _copy_aside(target, connection, rows, kept, overwrite)
                    else:
                        lost = Dropped()
                    if replaced := kept if readable or broken else None:
                        events.record_copy(connection, "backup", replaced)
                    others = [] if readable else _kept_elsewhere(target, backup_file, rows)
                    erased, links = _swap(target, connection, rows, backup_file, others)
                    count = copies.count_rows(connection)["participants"]
                if not readable:
                    _logger.warning(_NO_PREDECESSOR)
                if obstacle := scrub(target):
                    _logger.warning("%s", obstacle)
                return Restored(target.where, count, replaced, erased, lost, links)


@contextmanager
def _staged(folder: Path, backup_file: Path, force: bool) -> Iterator[Connection]:
    """The backup's rows, checked and migrated in a copy so that it stays as it is."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".restoring-") as scratch:
        with Database(folder, engines.sqlite_url(backup_file)) as original:
            original.copy_to(Path(scratch) / engines.DEFAULT_FILE)
        with Database.open(Path(scratch), create=False) as staged:
            staged.where = str(backup_file)
            try:
                if not force:
                    read_everything(staged)
            except DamagedError as error:
                raise DamagedError(f"{error} Or add --force to restore it as it is.") from None
            with staged.snapshot() as rows:
                yield rows


def _inspect(old: Database, overwrite: bool) -> tuple[bool, bool]:
    """Whether the database can be read, and whether there are remains of one that cannot."""
    try:
        if old.file:
            placement.refuse_if_gone(old.file)
            if not old.file.exists():
                return False, False
        with old.snapshot() as connection:
            if schema.revision_of(connection, old.where) is None:
                return False, False
            events.history(connection)
            if old.file and not copies.is_sound(connection):
                raise DamagedError.in_row(old.where, "a part of it")
    except (DamagedError, MovedError) as error:
        if not overwrite or not old.file:
            raise UserError(f"{error} With --overwrite, what is left of it is kept.") from None
        return False, True
    return True, False


def _vet(
    old: Database, backup_file: Path, rows: Connection, present: Connection | None, force: bool
) -> None:
    if not force and (reason := lineage.why_foreign(old.folder, backup_file, rows, present)):
        raise UserError(
            f"{backup_file} seems to be another study's backup: {reason}. Nothing was changed. "
            "Add --force if you mean it."
        )


def _move_aside(old: Database, kept: Path) -> None:
    assert old.file, "only a file can be broken"
    old.close()
    kept.parent.mkdir(exist_ok=True)
    for part, there in zip(placement.parts_of(old.file), placement.parts_of(kept), strict=True):
        if part.exists():
            shutil.move(part, there)


def _copy_aside(
    target: Database, connection: Connection, rows: Connection, kept: Path, overwrite: bool
) -> Dropped:
    lost = kept_on_restore.dropped(connection, rows)
    if not overwrite:
        cost = f" The backup lacks its later answers ({lost})." if lost else ""
        raise UserError(
            f"{target.where} exists.{cost} Add --overwrite to replace it; it will be kept in "
            f"{kept.parent}."
        )
    target.copy_to(kept)
    return lost


def _kept_elsewhere(target: Database, backup_file: Path, rows: Connection) -> list[KeptRows]:
    """With the database gone, its other copies say what happened since the backup."""

    def kept_in(copy: Connection) -> KeptRows | None:
        events.history(copy)  # A copy whose log is damaged is passed over.
        return KeptRows(copy) if lineage.share_people(copy, rows) else None

    others = [
        path
        for path in copy_register.database_copies(target, copy_register.full_log(rows))
        if path != backup_file.resolve() and not path.parent.name.startswith(".restoring-")
    ]
    return [each for path in others if (each := copy_register.ask(path, kept_in))]


def _swap(
    target: Database,
    connection: Connection,
    rows: Connection,
    backup_file: Path,
    others: list[KeptRows],
) -> tuple[int, int]:
    kept_rows = [KeptRows(connection), *others]
    copies.replace_rows(rows, connection)
    # Logged while the count of arrivals is still the backup's own.
    events.record_copy(connection, "backup", backup_file)
    carried = kept_on_restore.carry_over(connection, kept_rows, remembered(target.folder))
    events.record(connection, "restore")
    return carried
