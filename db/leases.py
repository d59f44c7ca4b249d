"""Keeping a restore and a survey apart. Surveys share a lock, and a restore needs it alone.

Both kinds of lock end with their process, however it dies.
"""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, event

from rightreason.study.errors import UserError

# One for each schema, as each may hold a study.
_KEY = "29298, hashtext(current_schema())"
_SERVED = (
    "A survey is running on {}, and answers that it accepted would be lost. Stop `rightreason "
    "serve` first. Nothing was changed."
)


@contextmanager
def shared(engine: Engine, file: Path | None) -> Iterator[None]:
    if not file:
        # Every connection takes it, so it comes back with them after the server restarts.
        event.listen(engine, "connect", _share)
        engine.dispose()
        engine.connect().close()
        yield
        return
    with closing(_lock_file(file)) as lock:
        try:
            lock.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
        except sqlite3.OperationalError:
            raise UserError(f"{file} is being restored. Wait until that is done.") from None
        yield


@contextmanager
def exclusive(engine: Engine, file: Path | None, where: str) -> Iterator[None]:
    if not file:
        with engine.connect() as connection:
            connection.detach()
            if not connection.exec_driver_sql(f"SELECT pg_try_advisory_lock({_KEY})").scalar():
                raise UserError(_SERVED.format(where))
            connection.commit()
            yield
        return
    with closing(_lock_file(file)) as lock:
        if not _taken_alone(lock):
            raise UserError(_SERVED.format(where))
        yield


@contextmanager
def turn_to_write(file: Path) -> Iterator[None]:
    """Queue in the kernel behind the other surveys. SQLite's own lock still guards the data.

    SQLite polls for its lock, with pauses of up to 0.1 s, so one busy process starves the others.
    """
    with ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                # The folder, since closing a database file would drop SQLite's locks on it.
                folder = os.open(file.parent, os.O_RDONLY)
                held.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
        yield


def is_served(file: Path) -> bool:
    if not _lock_path(file).exists():
        return False
    with closing(_lock_file(file)) as lock:
        # A restore holds it against readers too, and is no survey.
        try:
            lock.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except sqlite3.OperationalError:
            return False
        return not _taken_alone(lock)


def _share(connection: Any, _: object) -> None:
    connection.execute(f"SELECT pg_advisory_lock_shared({_KEY})")
    connection.commit()


def _lock_path(file: Path) -> Path:
    return file.with_name(f".{file.name}.lock")


def _lock_file(file: Path) -> sqlite3.Connection:
    """An empty database: SQLite's shared and exclusive locks work on every platform."""
    return sqlite3.connect(
        _lock_path(file), timeout=0.2, isolation_level=None, check_same_thread=False
    )


def _taken_alone(lock: sqlite3.Connection) -> bool:
    try:
        lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
