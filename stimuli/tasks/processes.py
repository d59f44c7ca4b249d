"""Worker processes that stop when told to, which those of `ProcessPoolExecutor` do not."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, cast

from rightreason.study.errors import UserError

PARTING_SECONDS = 3
"""For an idle worker to tidy up."""


class Processes:
    """Each has one call at a time, so that none is queued where it could not be taken back."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._processes: dict[Connection, BaseProcess] = {}
        self._idle: list[Connection] = []

    def run(self, calls: Iterable[Callable[[], Any]], count: int) -> Iterator[tuple[int, Any]]:
        """Each of the `count` calls' index and result, as they finish."""
        wanted, waiting = min(self._most, count), enumerate(calls)
        ours, self._idle = self._idle[:wanted], self._idle[wanted:]
        ours += [self._start() for _ in range(wanted - len(ours))]
        busy: dict[Connection, int] = {}

        def employ(pipe: Connection) -> None:
            if call := next(waiting, None):
                busy[pipe] = call[0]
                with _unless_dead():
                    pipe.send(call[1])
            else:
                ours.remove(pipe)
                self._idle.append(pipe)

        try:
            for pipe in list(ours):
                employ(pipe)
            while busy:
                pipe = cast(Connection, wait(list(busy))[0])
                with _unless_dead():
                    result, error = pipe.recv()
                if error is not None:
                    raise error
                index = busy.pop(pipe)
                employ(pipe)
                yield index, result
        finally:
            self._kill(ours)

    def close(self) -> None:
        try:
            self._kill([pipe for pipe in self._processes if pipe not in self._idle])
            for pipe in self._idle:
                pipe.close()
            for pipe in self._idle:
                self._processes[pipe].join(PARTING_SECONDS)
        finally:
            self._kill(list(self._processes))

    def _start(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        with theirs, _ctrl_c_held_back():
            (process := context.Process(target=_work, args=(theirs,))).start()
            self._processes[ours] = process
        return ours

    def _kill(self, pipes: list[Connection]) -> None:
        alive = {pipe: self._processes.pop(pipe) for pipe in pipes if pipe in self._processes}
        for process in alive.values():
            process.kill()
        for pipe, process in alive.items():
            process.join()
            pipe.close()


@contextmanager
def _unless_dead() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        raise UserError(
            "A worker process died, perhaps for lack of memory. Run again with fewer --jobs."
        ) from error


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A worker inherits this, and so prints no traceback if Ctrl+C comes while it starts."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Its own start would let Ctrl+C through again.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _work(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl+C for all.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_outcome(pipe.recv()))


def _outcome(call: Callable[[], Any]) -> tuple[Any, Exception | None]:
    try:
        return call(), None
    except Exception as error:
        if not isinstance(error, UserError):
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return None, error


def _end_with_parent() -> None:
    """A worker whose parent was killed would otherwise finish its task first."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
