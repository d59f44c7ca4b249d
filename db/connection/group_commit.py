"""Threads taking turns to write to SQLite, and sharing a commit when they would queue for it.

A commit waits for the disk, and nobody can write meanwhile. On a busy machine that takes tens of
milliseconds, which would allow a few dozen pages a second, however many cores there are.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from rightreason.db.connection.errors import BUSY, StorageError

Transaction = Callable[[], AbstractContextManager[Connection]]

_RECHECK_SECONDS = 0.1


class _Group:
    """An open transaction. Closing `ending` commits it, and an error there rolls it back."""

    def __init__(self, transaction: Transaction) -> None:
        self.size, self.ended, self.ending = 0, threading.Event(), ExitStack()
        self.fault: str | None = None
        self.connection = self.ending.enter_context(self._watched(transaction))

    def mark(self) -> None:
        if self.size:
            self.connection.exec_driver_sql("SAVEPOINT member")

    def undo_since_mark(self) -> bool:
        """False if nothing earlier is left to keep, as when a full disk ended the transaction."""
        if self.size:
            with suppress(DBAPIError):
                self.connection.exec_driver_sql("ROLLBACK TO member")
                return True
        return False

    @contextmanager
    def _watched(self, transaction: Transaction) -> Iterator[Connection]:
        try:
            with transaction() as connection:
                yield connection
        except BaseException as error:
            known = isinstance(error, StorageError)
            self.fault = str(error) if known else "A write that shared this one's commit failed."
            raise
        finally:
            self.ended.set()


class Writers:
    def __init__(self, transaction: Transaction, patience: float, where: str) -> None:
        self.most_in_a_commit = 1
        self._transaction, self._patience, self._where = transaction, patience, where
        # Threads queue here, which is quicker and fairer than polling SQLite's lock.
        self._turn = threading.Lock()
        self._waiting: set[int] = set()
        self._open: _Group | None = None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Ends only when the block's writes are on the disk. If it fails, the others' stand."""
        failure = None
        with self._my_turn():
            group, self._open = self._open or _Group(self._transaction), None
            with group.ending:
                group.mark()
                try:
                    yield group.connection
                except Exception as error:
                    if not group.undo_since_mark():
                        raise
                    failure = error
                group.size += 1
                if self._waiting and group.size < self.most_in_a_commit:
                    group.ending, self._open = group.ending.pop_all(), group
        if failure:
            raise failure
        while not group.ended.wait(_RECHECK_SECONDS):
            self._commit_if_left_open(group)
        if group.fault:
            raise StorageError(group.fault)

    def _commit_if_left_open(self, group: _Group) -> None:
        """The thread that it was left open for may have given up waiting."""
        if self._turn.acquire(blocking=False):
            try:
                if self._open is group:
                    self._open = None
                    group.ending.close()
            finally:
                self._turn.release()

    @contextmanager
    def _my_turn(self) -> Iterator[None]:
        self._waiting.add(me := threading.get_ident())
        try:
            if not self._turn.acquire(timeout=self._patience):
                raise StorageError.caused_by(BUSY, "database is locked", self._where)
        finally:
            self._waiting.discard(me)
        try:
            yield
        finally:
            self._turn.release()
