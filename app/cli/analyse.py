"""The commands that turn answers into results."""

from pathlib import Path
from typing import Annotated

import typer

import rightreason
from rightreason.app.cli.console import (
    AsJson,
    Database,
    Simulated,
    StudyFolder,
    err,
    out,
    out_folder,
    print_json,
    progress_bars,
)
from rightreason.study.errors import UserError

commands = typer.Typer()
coding = typer.Typer(help="Code free text, blind to the arm.", no_args_is_help=True)
commands.add_typer(coding, name="coding")

Version = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="A version, such as v2, or 'all' to pool. By default the folder's own."
    ),
]


def _default(folder: Path, name: str, simulated: bool) -> Path:
    return folder / (f"{name}-simulated" if simulated else name)


@commands.command()
def analyze(
    folder: StudyFolder,
    into: Annotated[Path | None, out_folder("report")] = None,
    simulated: Simulated = False,
    version: Version = None,
    database: Database = None,
    as_json: AsJson = False,
) -> None:
    """Run the planned tests, and write the report, its figures and its tables.

    Example: rightreason analyze my-study --out my-study/report
    """
    from rightreason.analysis.report.page import to_plain

    into = into or _default(folder, "report", simulated)
    with progress_bars() as progress:
        found = rightreason.analyze(
            folder, into, simulated=simulated, database=database, version=version, progress=progress
        )
    if as_json:
        print_json(to_plain({**found.summary, **found.tables}))
    else:
        out.print("\n".join([found.headline, *found.summary["warnings"]]))
        if found.summary["declared_key"]:
            out.print("The answer key was declared by the researcher, and not measured.")
    err.print(f"Wrote {into / 'report.html'}, with results.json, the paper, figures and tables.")
    err.print("Next: open the report in a browser, or share the data with rightreason export.")


@commands.command()
def export(
    folder: StudyFolder,
    into: Annotated[Path | None, out_folder("export")] = None,
    simulated: Simulated = False,
    recruiter_ids: Annotated[
        bool, typer.Option("--recruiter-ids", help="Also write the ids that identify people.")
    ] = False,
    free_text: Annotated[
        bool, typer.Option("--free-text", help="Also write what people typed, in its own file.")
    ] = False,
    excel: Annotated[
        bool, typer.Option("--excel", help="Also write copies that Excel opens rightly.")
    ] = False,
    stimuli: Annotated[
        bool,
        typer.Option("--stimuli", help="Write the clips for another survey tool, not answers."),
    ] = False,
    database: Database = None,
) -> None:
    """Write tidy CSV files, a codebook and an R script, laid out as Psych-DS asks.

    Example: rightreason export my-study --out my-study/export
    """
    from rightreason.analysis.export import RECRUITER_IDS
    from rightreason.analysis.export.stimuli import KEY, SHEET
    from rightreason.analysis.free_text import FREE_TEXT
    from rightreason.analysis.prose.grammar import counted

    if stimuli:
        if simulated or recruiter_ids or free_text or excel:
            raise UserError("--stimuli writes no answers, so it takes no flag but --out.")
        into = into or folder / "stimuli-export"
        clips = counted(rightreason.export_stimuli(folder, into)["file"].nunique(), "clip")
        out.print(f"Wrote {clips} to {into}, and who sees which to {SHEET}.")
        out.print(f"{into / KEY} holds the answer key. Keep it from participants.")
        err.print("Next: field the study, and read its answers with rightreason import.")
        return
    into = into or _default(folder, "export", simulated)
    with progress_bars() as progress:
        tables = rightreason.export(
            folder,
            into,
            simulated=simulated,
            database=database,
            recruiter_ids=recruiter_ids,
            free_text=free_text,
            excel=excel,
            progress=progress,
        )
    sizes = ", ".join(counted(len(table), name[:-1]) for name, table in tables.items())
    out.print(f"Wrote {sizes}{' (simulated)' if simulated else ''} to {into / 'data'}.")
    out.print("Beside it are codebook.csv, and reproduce.R, which repeats the planned tests.")
    if recruiter_ids:
        out.print(f"{into / RECRUITER_IDS} identifies people. Do not share it.")
    if free_text:
        out.print(f"{into / FREE_TEXT} can identify people. Read it before you share it.")
    err.print("Next: run reproduce.R with Rscript, to see that the export repeats your report.")


@commands.command("import")
def import_answers(
    folder: StudyFolder,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Tables of answers, or an export.")
    ],
    map_file: Annotated[
        Path | None,
        typer.Option("--map", metavar="MAP.toml", help="Which columns hold which answers."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Update people who were imported before.")
    ] = False,
    mix: Annotated[
        bool, typer.Option("--mix", help="Pool with participants who answered here.")
    ] = False,
    database: Database = None,
) -> None:
    """Read in answers that were collected elsewhere. Without a map, draft one.

    Example: rightreason import my-study qualtrics.csv --map map.toml
    """
    from rightreason.analysis.prose.grammar import counted

    done = rightreason.import_answers(
        folder, files, map_file, replace=replace, mix=mix, database=database
    )
    if done.draft:
        out.print(f"Imported nobody, and wrote a draft of the map to {done.draft}.")
        err.print(f'Next: finish it, and run this again with --map "{done.draft}"')
        return
    noun = "simulated participant" if done.simulated else "participant"
    out.print(f"Added {counted(done.added, noun)}. In the files, {done.completed:,} completed.")
    counts = {"Replaced": done.replaced, "Already there": done.known}
    counts |= {f"Left out ({why})": count for why, count in done.left_out.items()}
    for what, count in (counts | {"Left out (withdrew)": done.withdrawn}).items():
        if count:
            out.print(f"{what}: {count:,}.")
    err.print(f'Next: rightreason analyze "{folder}"{" --simulated" if done.simulated else ""}')


@commands.command()
def freeze(folder: StudyFolder, database: Database = None) -> None:
    """Write a preregistration: hypotheses, design, size, exclusions, tests and hashes.

    Example: rightreason freeze my-study
    """
    from rightreason.analysis.planning.advice import TARGETS
    from rightreason.analysis.planning.freeze import DOCUMENT
    from rightreason.analysis.prose.grammar import counted
    from rightreason.study.checks.advice import gaps
    from rightreason.study.load import load_study

    frozen = rightreason.freeze(folder, database=database)
    out.print(
        f"Wrote {folder / DOCUMENT} and preregistration.json, with hash {frozen.fingerprint}."
    )
    out.print(frozen.power_sentence)
    if (frozen.power or 0) < TARGETS[0]:
        out.print(
            f"That is below the usual {TARGETS[0]:.0%}. Before you register the plan, see what "
            "`rightreason power` advises. To change it, delete preregistration.json."
        )
    if frozen.completed_before:
        out.print(
            f"{counted(frozen.completed_before, 'person')} had already completed. "
            "The report will say so."
        )
    if unfilled := [gap.key for gap in gaps(load_study(folder))]:
        err.print(
            f"Warning: the plan was frozen with [FILL IN] in: {', '.join(unfilled)}. Filling that "
            "departs from the plan.\nNext: fill it, delete preregistration.json and freeze again."
        )
        return
    err.print(
        f'Next: post {DOCUMENT} to a registry, then rightreason deploy "{folder}" '
        "--domain NAME --ssh USER@HOST"
    )


@coding.command("export")
def export_sheet(
    folder: StudyFolder,
    into: Annotated[Path, typer.Option("--out", metavar="FILE", help="The CSV file to write.")],
    simulated: Simulated = False,
    database: Database = None,
) -> None:
    """Write a sheet of the free text, shuffled and without person, arm or block.

    Example: rightreason coding export my-study --out sheet.csv
    """
    from rightreason.analysis.prose.grammar import counted

    sheet = rightreason.write_coding_sheet(folder, into, simulated=simulated, database=database)
    noun = "simulated answer" if simulated else "answer"
    out.print(f"Wrote {counted(len(sheet), noun)} to {into}.")
    err.print(
        "Next: each coder fills `codes` in a copy, with ; between codes and 'none' for none. "
        f'Then: rightreason coding import "{folder}" COPY...'
    )


@coding.command("import")
def import_sheets(
    folder: StudyFolder,
    sheets: Annotated[list[Path], typer.Argument(help="One filled sheet for each coder.")],
    into: Annotated[Path | None, out_folder("coding")] = None,
    simulated: Simulated = False,
    version: Version = None,
    database: Database = None,
) -> None:
    """Read coders' sheets, and report their agreement and the counts by arm.

    Example: rightreason coding import my-study first.csv second.xlsx
    """
    from rightreason.analysis.prose.grammar import counted
    from rightreason.analysis.report.numbers import interval

    into = into or _default(folder, "coding", simulated)
    found = rightreason.read_coding_sheets(
        folder, sheets, into, simulated=simulated, database=database, version=version
    )
    if simulated:
        out.print("Simulated participants.")
    for row in found.sheets.itertuples():
        out.print(
            f"{row.sheet}: {counted(row.used, 'row')} used; left out, {row.not_coded} without a "
            f"code and {row.not_analysed} not among the analysed answers."
        )
    for code in found.agreement.to_dict("records"):
        out.print(f"{code['code']}: {code['note'] or code['test'] + ' ' + interval(code)}")
    err.print(f"Wrote {into / 'coding.html'} and its tables.")
    err.print("Next: settle the answers in disagreements.csv, and import again.")
