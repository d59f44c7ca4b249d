"""Telling the researcher of storage faults: on the console at once, and in the log afterwards."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from sqlalchemy import Connection

from rightreason.db.connection import events
from rightreason.db.connection.errors import StorageError

_logger = logging.getLogger(__name__)

_REPEAT_EVERY = 100


class FaultLog:
    """Faults wait in memory, because the database that would hold them is what failed."""

    def __init__(self) -> None:
        self._waiting: dict[str, tuple[float, int]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except StorageError as error:
            if self._add(str(error), time.time(), 1) % _REPEAT_EVERY == 1:
                _logger.error("A participant's page could not be saved or loaded. %s", error)
            raise

    def flush(self, writing: Callable[[], AbstractContextManager[Connection]]) -> None:
        """Store the waiting faults. Never raises: the caller's own answer is already safe."""
        with self._lock:
            waiting, self._waiting = self._waiting, {}
        if not waiting:
            return
        with suppress(StorageError):
            with writing() as connection:
                for reason, (first, count) in waiting.items():
                    events.record(connection, "fault", at=first, reason=reason, count=count)
            return
        for reason, (first, count) in waiting.items():
            self._add(reason, first, count)

    def _add(self, reason: str, at: float, count: int) -> int:
        with self._lock:
            first, earlier = self._waiting.get(reason, (at, 0))
            self._waiting[reason] = (min(first, at), earlier + count)
            return earlier + count
