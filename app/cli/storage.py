"""Commands that keep and erase data: backup, restore, withdraw."""

from pathlib import Path
from typing import Annotated

import typer

from rightreason.app.cli.console import Database, StudyFolder, out

commands = typer.Typer()


@commands.command()
def backup(
    folder: StudyFolder,
    to: Annotated[
        Path | None, typer.Option("--out", help="A new file. By default, one in DIR/backups.")
    ] = None,
    database: Database = None,
) -> None:
    """Copy the answers to one verified file. It is safe while the survey runs.

    Example: rightreason backup my-study
    """
    from rightreason.analysis.prose.grammar import counted
    from rightreason.db.backups import backup

    made = backup(folder, to, database=database)
    out.print(
        f"Wrote and verified {made.path}: {counted(made.submissions, 'page')} from "
        f"{counted(made.participants, 'participant')}, counting any simulated ones."
    )
    out.print("Next: copy it and the study's clips to another disk. It holds recruiter ids.")


@commands.command()
def restore(
    folder: StudyFolder,
    backup_file: Annotated[Path, typer.Argument(metavar="BACKUP", help="A file from `backup`.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the database, keeping a copy of it.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Take another study's backup, or a damaged row.")
    ] = False,
    database: Database = None,
) -> None:
    """Put a backup in the database's place. Stop the survey first.

    Example: rightreason restore my-study my-study/backups/responses-20270115-093000.db
    """
    from rightreason.analysis.prose.grammar import counted
    from rightreason.db.backups import restore

    done = restore(folder, backup_file, database=database, overwrite=overwrite, force=force)
    out.print(f"Restored {counted(done.participants, 'participant')} into {done.where}.")
    if done.dropped:
        out.print(
            f"Dropped what came after the backup ({done.dropped}). People who finished still "
            "need their pay."
        )
    if done.links_kept:
        out.print(f"Classroom links made since the backup, which still work: {done.links_kept}.")
    if done.erased_again:
        out.print(f"Erased again, having withdrawn since the backup: {done.erased_again}.")
    if done.replaced:
        out.print(f"What it replaced is in {done.replaced}.")
    out.print(f'Next: rightreason status "{folder}"')


@commands.command()
def withdraw(
    folder: StudyFolder,
    person: Annotated[
        str, typer.Argument(metavar="ID", help="A reference, recruiter id or pseudonym.")
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    missing_are_deleted: Annotated[
        bool,
        typer.Option("--missing-are-deleted", help="Wait for no copy whose folder is gone."),
    ] = False,
    database: Database = None,
) -> None:
    """Erase one participant for good, from the database and from its copies.

    Example: rightreason withdraw my-study K7QM-3XWD-9FDA --yes
    """
    from rightreason.db.connection.events import in_utc
    from rightreason.db.withdrawal import identify, withdraw

    if not yes:
        who = identify(folder, person, database=database)
        question = (
            f"{who.pseudonym} arrived at {in_utc(who.started_at)}. Erase everything stored about "
            "them? Pay them first. (--yes skips this.)"
        )
        typer.confirm(question, abort=True, err=True)
    done = withdraw(folder, person, database=database, missing_are_deleted=missing_are_deleted)
    if done.erased_now:
        out.print(f"Erased {done.participant}. The participant flow counts one withdrawal.")
    else:
        out.print(f"{done.participant} was no longer in the database.")
    for heading, copies in (
        ("Erased them from:", done.erased_from),
        ("Not where they were written. If you moved or copied one, they are in it:", done.missing),
        ("NOT erased from:", done.copies),
    ):
        if copies:
            out.print(heading)
        for copy in copies:
            out.print(f"  {copy.path} ({copy.kind}) {copy.reason}".rstrip())
    for decision, bonus in done.listed_pay:
        out.print(f"A payment list had them as '{decision}', with a bonus of {bonus}.")
    if done.bonus_sent:
        out.print("`prolific settle` has sent their bonus. Do not pay it again.")
    if done.warning:
        out.print(done.warning)
    if not done.finished:
        out.print(
            "Next: the withdrawal is unfinished. Mend the above and run this again. If a copy "
            "whose folder is gone was deleted, add --missing-are-deleted."
        )
        raise typer.Exit(1)
    out.print("Next: run `analyze` and `export` again, since their totals still count this person.")
