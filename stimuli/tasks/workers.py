"""Running independent tasks here, in worker processes, or on a Dask cluster."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from functools import cached_property, partial
from pickle import PicklingError
from typing import TYPE_CHECKING, Any, TypeVar

import cloudpickle
import cv2
import numpy as np

from rightreason.stimuli.tasks.processes import Processes
from rightreason.study.errors import UserError

if TYPE_CHECKING:
    import distributed

Task = TypeVar("Task")
Result = TypeVar("Result")

SCHEDULER_TIMEOUT_SECONDS = 10


class Workers:
    """Call with a function and its tasks, to get each task's index and result as they finish.

    Workers share no disk with the caller: a task carries all that it needs, and returns its files
    as bytes. A task may run twice if its worker dies.
    """

    def __init__(self, jobs: int, scheduler: str | None, cleanup: ExitStack) -> None:
        self._jobs, self._scheduler, self._cleanup = jobs, scheduler, cleanup

    def __call__(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Result]]:
        if self._scheduler and tasks:
            return self._on_cluster(function, tasks)
        if self._jobs > 1 and len(tasks) > 1:
            # Each is packed only as it is sent, so that waiting tasks share their agent's memory.
            calls = (partial(_unpack_and_run, function, _packed(task)) for task in tasks)
            return self._processes.run(calls, len(tasks))
        return enumerate(_on_one_thread(function, task) for task in tasks)

    def _on_cluster(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Result]]:
        client = self._client
        from distributed import as_completed as as_completed_on_cluster

        pending = {
            client.submit(_unpack_and_run, function, _packed(task), pure=False): index
            for index, task in enumerate(tasks)
        }
        for future in as_completed_on_cluster(list(pending)):
            yield pending.pop(future), future.result()
            future.release()

    @cached_property
    def _processes(self) -> Processes:
        return self._cleanup.enter_context(closing(Processes(self._jobs)))

    @cached_property
    def _client(self) -> "distributed.Client":
        try:
            from distributed import Client
        except ImportError as error:
            raise UserError(
                "--scheduler needs Dask: install rightreason's 'cluster' extra."
            ) from error
        try:
            client = Client(self._scheduler, timeout=SCHEDULER_TIMEOUT_SECONDS)
        except (OSError, ValueError) as error:
            raise UserError(
                f"No Dask scheduler answers at {self._scheduler}. Start one with 'dask scheduler', "
                "and give the address that it prints."
            ) from error
        return self._cleanup.enter_context(client)


@contextmanager
def workers(jobs: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    """Workers that start when first needed, and last through several rounds of tasks."""
    with ExitStack() as cleanup:
        yield Workers(jobs, scheduler, cleanup)


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    jobs: int = 1,
    scheduler: str | None = None,
) -> Iterator[tuple[int, Result]]:
    """One round of tasks, on workers of its own."""
    with workers(jobs, scheduler) as run:
        yield from run(function, tasks)


def _packed(task: object) -> bytes:
    """Plain pickle would name a researcher's functions, and a worker has not got their file."""
    try:
        return cloudpickle.dumps(task)
    except (PicklingError, TypeError, RuntimeError, ValueError) as error:
        raise UserError(
            f"Your code holds something that cannot be sent to a worker ({error}). Make it inside "
            "the function that uses it, or run with --jobs 1 and no --scheduler."
        ) from error


def _unpack_and_run(function: Callable[[Any], Result], task: bytes) -> Result:
    # What a researcher's code prints must stay out of the documents of --json.
    with redirect_stdout(sys.stderr):
        return _on_one_thread(function, cloudpickle.loads(task))


def _on_one_thread(function: Callable[[Task], Result], task: Task) -> Result:
    # Threads gain little on these small networks, and their number changes the rounding.
    cv2.setNumThreads(1)
    keep_freed_memory()
    if (torch := sys.modules.get("torch")) is None:  # A task that holds an agent has loaded it.
        return function(task)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return function(task)
    finally:
        torch.set_num_threads(threads)


def keep_freed_memory() -> None:
    """After freeing a block this large, glibc keeps smaller ones and stops faulting them in."""
    np.empty(31 * 2**20, np.uint8)
