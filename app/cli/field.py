"""Commands for a study in the field: simulate, watch, pause, pay."""

from pathlib import Path
from typing import Annotated

import typer

from rightreason.app.cli import storage
from rightreason.app.cli.console import (
    AsJson,
    Database,
    OutFolder,
    Seed,
    Simulated,
    StudyFolder,
    err,
    out,
    print_json,
    progress_bars,
)

commands = typer.Typer()
commands.add_typer(storage.commands)


@commands.command()
def simulate(
    folder: StudyFolder,
    participants: Annotated[int, typer.Option(help="How many arrive.")] = 100,
    seed: Seed = 0,
    effect: Annotated[float, typer.Option(help="The gain in accuracy under true saliency.")] = 0,
    dropout: Annotated[float, typer.Option(help="Each person's chance of leaving early.")] = 0,
    database: Database = None,
) -> None:
    """Add simulated participants. They take no real place.

    Example: rightreason simulate my-study --participants 150 --seed 1 --effect 0.2 --dropout 0.3
    """
    from rightreason.analysis.prose.grammar import counted
    from rightreason.app.field.simulation import simulate

    with progress_bars() as progress:
        run = simulate(
            folder,
            participants,
            seed=seed,
            effect=effect,
            dropout=dropout,
            database=database,
            progress=progress,
        )
    added = counted(run.arrived, "simulated participant")
    out.print(f"Added {added} to {run.where}; {run.completed} completed.")
    out.print(f'Next: rightreason analyze "{folder}" --simulated')


@commands.command()
def status(
    folder: StudyFolder,
    simulated: Simulated = False,
    as_json: AsJson = False,
    database: Database = None,
) -> None:
    """Count the people in each arm. It shows no outcome.

    Example: rightreason status my-study --json
    """
    from rich.table import Table

    from rightreason.analysis.prose.grammar import counted
    from rightreason.app.field.interim import looks_due, verdict
    from rightreason.db.overview import status
    from rightreason.study.load import load_study

    now = status(folder, simulated=simulated, database=database)
    for fault in now.faults[-3:]:
        times = counted(fault.details["count"], "time")
        err.print(f"{fault.when}: saving or loading failed {times}. {fault.details['reason']}")
    for warning in now.warnings:
        err.print(f"Warning: {warning}")
    if as_json:
        if simulated:
            err.print("These are simulated participants.")
        print_json({"arms": now.arms})
        return
    who = (
        "Simulated participants" if simulated else f"Real participants. The study is {now.standing}"
    )
    out.print(f"{who}.")
    table = Table("Arm", "Started", "Completed", box=None, pad_edge=False)
    for arm, counts in now.arms.items():
        table.add_row(arm, str(counts["started"]), str(counts["completed"]))
    out.print(table)
    counts = now.statuses | ({"withdrawn": now.withdrawn} if now.withdrawn else {})
    listed = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())
    out.print(f"In all: {listed or 'nobody yet'}.")
    if now.target and not simulated:
        out.print(f"Target: {now.target}.")
    if now.traffic and not simulated:
        out.print(f"Connected: {now.traffic.people}, with a capacity of {now.traffic.capacity}.")
    if len(now.editions) > 1:
        out.print(f"These counts span {len(now.editions)} versions of the study:")
    for each in now.editions:
        marks = ", the study file's" * each.current
        if len(now.editions) > 1 and each.analysed:
            marks += ", analysed by default"
        out.print(f"Version {each.label}: {each.completed} of {each.arrived} completed{marks}.")
    if looks_due(load_study(folder), now.editions) and (
        said := verdict(folder, simulated, database)
    ):
        out.print(said)


@commands.command()
def monitor(
    folder: StudyFolder,
    host: Annotated[
        str, typer.Option(help="Anything but loopback needs a password.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8502,
    database: Database = None,
) -> None:
    """Open the researcher's pages. A password is read from RIGHTREASON_PASSWORD.

    Example: rightreason monitor my-study
    """
    from rightreason.app.monitor.server import monitor

    monitor(folder, host=host, port=port, database=database)


@commands.command()
def pause(folder: StudyFolder, database: Database = None) -> None:
    """Ask newcomers to come back later. People under way can finish.

    Example: rightreason pause my-study
    """
    from rightreason.app.field.steering import set_state

    set_state(folder, "paused", database=database)
    out.print("The study is paused.")
    out.print(f'Next: rightreason reopen "{folder}"')


@commands.command()
def close(folder: StudyFolder, database: Database = None) -> None:
    """End recruitment and show the outcomes. People under way can finish.

    Example: rightreason close my-study
    """
    from rightreason.app.field.steering import set_state

    set_state(folder, "closed", database=database)
    out.print("The study is closed.")
    out.print(f'Next: rightreason analyze "{folder}"')


@commands.command()
def reopen(folder: StudyFolder, database: Database = None) -> None:
    """Admit newcomers again. After `close`, the report lists this as a look at the outcomes.

    Example: rightreason reopen my-study
    """
    from rightreason.app.field.steering import set_state

    set_state(folder, "open", database=database)
    out.print("The study is open.")
    out.print(f'Next: rightreason monitor "{folder}"')


@commands.command()
def unblind(folder: StudyFolder, database: Database = None) -> None:
    """Show the outcomes in the monitor before the study closes. The report lists this.

    Example: rightreason unblind my-study
    """
    from rightreason.app.field.steering import unblind

    unblind(folder, database=database)
    out.print("The unblinding is in the study's log.")
    out.print(f'Next: rightreason monitor "{folder}"')


@commands.command()
def links(
    folder: StudyFolder,
    count: Annotated[int, typer.Option(help="How many to add; 0 only refreshes the file.")],
    url: Annotated[str, typer.Option(help="The survey's public address.")],
    database: Database = None,
) -> None:
    """Make single-use links for a classroom.

    Example: rightreason links my-study --count 40 --url https://study.example.org/
    """
    from rightreason.analysis.prose.grammar import counted
    from rightreason.app.field.links import classroom_links

    path, new = classroom_links(folder, count, url, database=database)
    out.print(f"Wrote {path}, with {counted(len(new), 'new link')}. Give each person one.")
    out.print(f'Next: rightreason serve "{folder}"')


@commands.command()
def payments(
    folder: StudyFolder,
    into: OutFolder,
    export: Annotated[
        Path | None, typer.Argument(help="The recruiter's export, as CSV, TSV or xlsx.")
    ] = None,
    id_column: Annotated[str, typer.Option(help="The export's column of ids.")] = "Participant id",
    database: Database = None,
) -> None:
    """List whom to approve, pay a bonus and ask for a return, and who is on one side only.

    Example: rightreason payments my-study prolific_export.csv --out to-pay
    """
    from collections import Counter

    from rightreason.app.field.payments import payments

    owed = payments(folder, into, export, id_column=id_column, database=database)
    for decision, count in sorted(Counter(line.decision for line in owed.lines).items()):
        out.print(f"{decision.capitalize()}: {count}")
    if export:
        out.print(f"On one side only: {owed.one_sided}")
    for reason, count in owed.left_out.items():
        out.print(f"Rows left out ({reason}): {count}")
    if owed.bonus_total:
        out.print(f"Bonuses: {owed.bonus_total} {owed.currency}, including any you paid before.")
    if owed.bonuses_sent:
        out.print(f"Bonuses left out, as `prolific settle` has sent them: {owed.bonuses_sent}")
    out.print(f"Wrote {', '.join(path.name for path in owed.files)} in {into}.")
    out.print("Next: settle the rows marked review in payments.csv, then approve approve.txt.")
    if any(line.decision == "ask to return" for line in owed.lines):
        out.print("Ask those in returns.txt for a return: Prolific pays whatever waits 21 days.")
