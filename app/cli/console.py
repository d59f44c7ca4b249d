"""What commands print. Results go to standard output and everything else to standard error."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from rightreason.study.progress import Progress

# Markup is off so that a user's square brackets stay text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

StudyFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder with study.toml.")]
AgentName = Annotated[
    str, typer.Argument(help="A bundled agent's name, an agent folder, or FILE.py:FUNCTION.")
]
OutFolder = Annotated[Path, typer.Option("--out", help="The folder to write into.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed repeats the result.")]
Simulated = Annotated[
    bool, typer.Option("--simulated", help="Use the simulated participants, not the real ones.")
]
Database = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar="RIGHTREASON_DATABASE",
        help="A SQLite or PostgreSQL URL, in place of DIR/responses.db.",
    ),
]
EveryCore = Annotated[
    int | None,
    typer.Option(
        min=1, max=256, envvar="RIGHTREASON_JOBS", help="Worker processes. By default one a core."
    ),
]
Jobs = Annotated[int, typer.Option(min=1, max=256, help="Worker processes on this machine.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the tasks on this Dask scheduler.")
]
Device = Annotated[str, typer.Option(help="The torch device, such as cpu or cuda.")]


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def progress_lines() -> Progress:
    """A line at each tenth of a task. Unlike a bar, it leaves room for a question."""
    tenths: dict[str, int] = {}
    starts: dict[str, tuple[float, int]] = {}

    def report(task: str, done: int, total: int) -> None:
        tenth = 10 * done // max(total, 1)
        began, done_then = starts.setdefault(task, (time.monotonic(), done))
        if tenths.get(task) != tenth:
            tenths[task], left = tenth, ""
            if done_then < done < total:
                seconds = (time.monotonic() - began) * (total - done) / (done - done_then)
                left = f", {timedelta(seconds=round(seconds))} left"
            err.print(f"{task}: {done}/{total}{left}")

    return report


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """One bar per task on a terminal; in a log, a line at each tenth."""
    from rich import progress as bars

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    ids: dict[str, bars.TaskID] = {}
    log = progress_lines()
    with bars.Progress(*columns, console=err, disable=not err.is_terminal) as display:

        def report(task: str, done: int, total: int) -> None:
            if task not in ids:
                ids[task] = display.add_task(task)
            display.update(ids[task], completed=done, total=total)
            if not err.is_terminal:
                log(task, done, total)

        # What a researcher's own code prints must stay out of the results.
        with redirect_stdout(sys.stderr):
            yield report


def out_folder(name: str) -> typer.models.OptionInfo:
    return typer.Option("--out", metavar="FOLDER", help=f"Where to write. By default DIR/{name}.")
