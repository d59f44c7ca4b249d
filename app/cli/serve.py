"""The commands that open the survey, put it on a server, and check it there."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rightreason.app.cli.console import (
    AsJson,
    Database,
    OutFolder,
    StudyFolder,
    out,
    print_json,
    progress_bars,
)
from rightreason.app.survey.admission import CAPACITY

commands = typer.Typer()

Port = Annotated[int, typer.Option(min=0, max=65535, help="The port. 0 takes any free one.")]


@commands.command()
def serve(
    folder: StudyFolder,
    host: Annotated[
        str, typer.Option(help="The address to listen on. The default admits this machine only.")
    ] = "127.0.0.1",
    port: Port = 8501,
    database: Database = None,
    capacity: Annotated[
        int, typer.Option(min=1, max=100_000, help="With this many connected, newcomers wait.")
    ] = CAPACITY,
) -> None:
    """Open the survey to participants, until you press Ctrl+C.

    Example: rightreason serve my-study --port 8501
    """
    from rightreason.app.survey.server import serve

    def announce(text: str) -> None:
        out.print(f'{text}\nNext, watch it fill: rightreason monitor "{folder}"')

    serve(folder, host, port, database, capacity=capacity, announce=announce)
    out.print(f'The survey has stopped. Next: rightreason status "{folder}"')


@commands.command()
def preview(
    folder: StudyFolder,
    arm: Annotated[str | None, typer.Option(help="The arm to start in.")] = None,
    port: Port = 8503,
) -> None:
    """Walk through any arm with the gates off. It takes no place, and keeps nothing.

    Example: rightreason preview my-study --arm sham
    """
    from rightreason.app.survey.preview import preview

    preview(folder, arm, port, announce=out.print)
    out.print(f'The preview has stopped, and wrote nothing. Next: rightreason serve "{folder}"')


@commands.command()
def deploy(
    folder: StudyFolder,
    domain: Annotated[
        str, typer.Option(metavar="NAME", help="The DNS name that points at your server.")
    ],
    to: OutFolder,
) -> None:
    """Write a folder with all that a bare Linux server needs to field the study.

    Example: rightreason deploy my-study --domain study.example.org --out my-server
    """
    from rightreason.app.deploy.bundle import deploy

    with progress_bars() as progress:
        made = deploy(folder, domain, to, progress=progress)
    out.print(f"Wrote {made.folder} ({made.size / 10**6:.1f} MB). It holds the answer key.")
    for warning in made.warnings:
        out.print(warning)
    out.print(f"The study will be at {made.link}")
    out.print(f"Next: copy it to the server and run its install.sh, as {to / 'README.md'} shows.")


@commands.command()
def doctor(
    url: Annotated[str, typer.Argument(metavar="URL", help="The study's address or entry link.")],
    ca_file: Annotated[
        Path | None, typer.Option(help="Trust this authority's certificate, as a trial needs.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check a running study as a participant would meet it. It enrols nobody.

    Example: rightreason doctor https://study.example.org/
    """
    from rightreason.app.deploy.doctor import doctor

    diagnosis = doctor(url, ca_file=ca_file)
    if as_json:
        print_json({"ok": diagnosis.ok, **asdict(diagnosis)})
    else:
        for check in diagnosis.checks:
            out.print(f"{check.name:<10} {check.verdict:<12} {check.detail}")
        out.print("No check failed." if diagnosis.ok else "Mend what failed before you recruit.")
    raise typer.Exit(0 if diagnosis.ok else 1)
