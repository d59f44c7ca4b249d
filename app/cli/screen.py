"""`rightreason screen`: a model looks for the answer key."""

from typing import Annotated, Any

import typer

import rightreason
from rightreason.app.cli.console import (
    AsJson,
    EveryCore,
    Scheduler,
    StudyFolder,
    cores,
    out,
    print_json,
    progress_bars,
)

commands = typer.Typer()


@commands.command("screen")
def screen_command(
    folder: StudyFolder,
    trials: Annotated[
        int | None,
        typer.Option(
            help="Test each view once, with further trials if it has fewer than this. By default "
            "a view without an explanation gets as many as it takes to clear it."
        ),
    ] = None,
    minutes: Annotated[float, typer.Option(help="The most time to spend on clearing views.")] = 5,
    jobs: EveryCore = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Let a small model look for the answer key in each view.

    Example: rightreason screen my-study
    """
    with progress_bars() as progress:
        found = rightreason.screen(
            folder,
            trials=trials,
            minutes=minutes,
            jobs=jobs or cores(),
            scheduler=scheduler,
            progress=progress,
        )
    if as_json:
        print_json(found)
        return
    for name, view in found["views"].items():
        out.print(
            "{name}: {accuracy:.0%} right ({low:.0%} to {high:.0%}; chance is {chance:.0%}) on "
            "{trials} trials, holding out {held_out}. {message}".format(name=name, **view)
        )
        out.print(f"  It used: {'; '.join(map(_feature, view['used'])) or 'nothing'}.")
    for name in found["skipped"]:
        out.print(f"{name}: too few scored trials to learn from.")
    out.print(found["notice"])


def _feature(used: dict[str, Any]) -> str:
    way = {True: " (higher when right)", False: " (lower when right)", None: ""}
    return used["feature"] + way[used["higher_when_right"]]
