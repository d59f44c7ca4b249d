"""Keeping apart a restore and a survey, and a withdrawal and whatever copies people's data.

Surveys share a lock, and a restore needs it alone; so it is with copying and a withdrawal. All
locks end with their process, however it dies.
"""

import os
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, event

from rightreason.study.errors import UserError

COPY_SECONDS = 120
"""How long a withdrawal and a copy wait for each other."""
_COPIES = "copies"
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
def turn_to_write(file: Path, patience: float) -> Iterator[float]:
    """Queue in the kernel behind the other surveys, and yield the seconds of `patience` left.

    SQLite polls for its lock, with pauses of up to 0.1 s, so one busy process starves the others.
    Its lock still guards the data, so whoever gets no turn in time may try for that at once.
    """
    with ExitStack() as held:
        waited = 0.0
        with suppress(OSError):
            if sys.platform != "win32":
                # The folder, since closing a database file would drop SQLite's locks on it.
                folder = os.open(file.parent, os.O_RDONLY)
                held.callback(os.close, folder)
                waited = _queue(folder, patience)
        yield max(patience - waited, 0.0)


def _queue(folder: int, patience: float) -> float:
    """Returns the seconds waited. `flock` has no time limit, so a thread does the waiting."""
    import fcntl

    with suppress(BlockingIOError):
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return 0.0

    def wait(duplicate: int) -> None:
        # The lock lasts while either descriptor is open, so one that comes too late ends here.
        with suppress(OSError):
            fcntl.flock(duplicate, fcntl.LOCK_EX)
        os.close(duplicate)

    began = time.monotonic()
    waiter = threading.Thread(target=wait, args=(os.dup(folder),), daemon=True)
    waiter.start()
    waiter.join(patience)
    return time.monotonic() - began


@contextmanager
def copying(folder: Path | str) -> Iterator[None]:
    """Hold this from before people's data is read until its copy is written and logged."""
    with ExitStack() as held:
        try:
            lock = held.enter_context(closing(_lock_file(Path(folder) / _COPIES, COPY_SECONDS)))
            lock.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
        except sqlite3.OperationalError as error:
            # A folder that is missing or read-only has no lock, and no withdrawal either.
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UserError("A withdrawal is under way. Try again when it is done.") from None
        yield


@contextmanager
def no_copying(folder: Path) -> Iterator[bool]:
    """Wait for the copies under way, and let none begin. Yields False if one has not ended."""
    with ExitStack() as held:
        try:
            alone = _taken_alone(
                held.enter_context(closing(_lock_file(folder / _COPIES, COPY_SECONDS)))
            )
        except sqlite3.OperationalError:
            alone = True  # Nobody can lock a read-only folder.
        yield alone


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


def _lock_file(file: Path, seconds: float = 0.2) -> sqlite3.Connection:
    """An empty database: SQLite's shared and exclusive locks work on every platform."""
    return sqlite3.connect(
        _lock_path(file), timeout=seconds, isolation_level=None, check_same_thread=False
    )


def _taken_alone(lock: sqlite3.Connection) -> bool:
    try:
        lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
