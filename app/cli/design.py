"""Commands that make a study: init, check, schema and render."""

from pathlib import Path
from typing import Annotated

import typer

import rightreason
from rightreason.app.cli.console import (
    AsJson,
    Database,
    Device,
    EveryCore,
    Scheduler,
    StudyFolder,
    cores,
    err,
    out,
    print_json,
    progress_bars,
)
from rightreason.study.errors import UserError
from rightreason.study.templates import DEFAULT_TEMPLATE, init_study, template_line, template_names

commands = typer.Typer()


@commands.command()
def init(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="A new or an empty folder. Without it, only list."),
    ] = None,
    template: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help=f"One of: {', '.join(template_names())}. By default {DEFAULT_TEMPLATE}.",
        ),
    ] = None,
) -> None:
    """Start a study from a template, or list the templates.

    Example: rightreason init my-study --template controlled
    """
    if folder is None:
        if template is not None:
            raise UserError(f"Name a folder too: rightreason init my-study --template {template}")
        out.print(_templates())
        out.print("Next: rightreason init DIR --template NAME")
        return
    written = init_study(folder, DEFAULT_TEMPLATE if template is None else template)
    if template is None:
        err.print(f"This is '{DEFAULT_TEMPLATE}'. --template chooses among:\n{_templates()}")
    for path in written:
        out.print(f"Wrote {path}")
    out.print(f'Next: edit these files, then run: rightreason render "{folder}"')


def _templates() -> str:
    names = template_names()
    width = max(map(len, names))
    return "\n".join(f"  {name:{width}}  {template_line(name)}" for name in names)


@commands.command()
def check(folder: StudyFolder, as_json: AsJson = False, database: Database = None) -> None:
    """List every problem in a study, each with its key.

    Example: rightreason check my-study
    """
    from rightreason.db.reading.naming import describe_current
    from rightreason.study.load import STUDY_FILE
    from rightreason.study.manifest import verify_clips
    from rightreason.study.plan.duration import estimated_minutes
    from rightreason.study.problem import refuse

    study, problems, advice, _ = rightreason.check_study(folder)
    if as_json:
        lists = {"problems": problems, "advice": advice}
        print_json({name: [each._asdict() for each in found] for name, found in lists.items()})
        raise typer.Exit(bool(problems))
    refuse(folder / STUDY_FILE, problems)
    assert study is not None
    try:
        verify_clips(folder, manifest := rightreason.load_manifest(folder), study)
        step = f'The clips match the manifest. Next: rightreason preview "{folder}"'
    except UserError as stale:
        manifest, step = None, str(stale)
    out.print(f"No problems in {folder / STUDY_FILE} ({describe_current(folder, database)}).")
    out.print(f"It takes a participant about {estimated_minutes(study, manifest):.0f} min.")
    for note in advice:
        out.print(f"Note: {note}")
    out.print(step)


@commands.command()
def schema(
    words: Annotated[
        bool, typer.Option("--words", help="Print the survey's own words as a [words] table.")
    ] = False,
) -> None:
    """Print the JSON Schema of study.toml.

    Example: rightreason schema > study.schema.json
    """
    from rightreason.study.text.words import words_table

    if words:
        print(words_table())
    else:
        print_json(rightreason.study_schema())


@commands.command()
def render(
    folder: StudyFolder,
    draft: Annotated[
        bool, typer.Option("--draft", help="Quickly make a few short clips, only for `preview`.")
    ] = False,
    jobs: EveryCore = None,
    scheduler: Scheduler = None,
    device: Device = "cpu",
) -> None:
    """Make a study's clips, its manifest and a contact sheet. Run it again to resume.

    Example: rightreason render my-study
    """
    from rightreason.study.manifest import manifest_path
    from rightreason.study.spec.stimuli import MERITS

    with progress_bars() as progress:
        result = rightreason.render_study(
            folder,
            jobs=jobs or cores(),
            scheduler=scheduler,
            device=device,
            draft=draft,
            progress=progress,
        )
    for warning in result.warnings:
        err.print(f"Warning: {warning}")
    if draft:
        out.print(f"Wrote a draft, whose keys are made up. Its stills: {result.contact_sheet}")
        out.print(f'Next: rightreason preview "{folder}"')
        return
    for pair, measured in result.manifest.measurements.items():
        under = "" if measured.kind in MERITS else f", under '{measured.kind}'"
        out.print(f"Pair {pair}{under}: {measured.summary}.")
        for line in measured.battery[1:]:
            kept = (f"{each.agent} {each.kept:.0%}" for each in line.agents)
            out.print(f"  {line.change}: {', '.join(kept)}")
    for agent, views in result.manifest.cue_shares.items():
        for view, heads in views.items():
            shares = ", ".join(f"{head} {share:.1%}" for head, share in heads.items())
            out.print(f"Saliency on the hints, {agent}, view {view}: {shares}")
    manifest = manifest_path(folder)
    out.print(f"Wrote {result.made} clips to {manifest.parent}; {result.kept} were current.")
    out.print(f"Wrote {manifest} and {result.contact_sheet}. Both show the answer key.")
    out.print(f'Next: look at the contact sheet, then run: rightreason preview "{folder}"')
