"""Commands that need no answers of a study: contrast and power."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rightreason.app.cli.console import (
    AsJson,
    Seed,
    StudyFolder,
    err,
    out,
    out_folder,
    print_json,
    progress_bars,
)

commands = typer.Typer()


class Alternative(StrEnum):
    two_sided = "two-sided"
    less = "less"
    greater = "greater"


def _column(help: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="COLUMN", help=help)


@commands.command()
def contrast(
    file: Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx table, or a Qualtrics export.")],
    levels: Annotated[
        tuple[str, str],
        typer.Option(metavar="A B", help="Two values of --condition; without it, two columns."),
    ],
    outcome: Annotated[
        list[str] | None, _column("The answers. Repeat it if each item has a column of its own.")
    ] = None,
    condition: Annotated[str | None, _column("Each row's condition.")] = None,
    participant: Annotated[
        str | None, _column("Who answered, if people have several rows.")
    ] = None,
    item: Annotated[str | None, _column("The clip or agent pair, if there are several.")] = None,
    success: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The answer that counts as correct.")
    ] = None,
    alternative: Annotated[
        Alternative, typer.Option(help="'less' expects A below B.")
    ] = Alternative.two_sided,
    decimal: Annotated[
        str | None, typer.Option(metavar="MARK", help="'.' or ',', where numbers are ambiguous.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The workbook's sheet.")] = None,
    encoding: Annotated[str, typer.Option(help="Such as utf-16 or cp1252.")] = "utf-8-sig",
    as_json: AsJson = False,
) -> None:
    """Compare two conditions in any table, with the test that its layout calls for.

    \b
    Example: rightreason contrast trials.csv --outcome correct --condition arm
             --levels saliency sham --participant participant --item trial
    """
    from rightreason.analysis.contrast import contrast as run
    from rightreason.analysis.report.numbers import interval, number, p_value
    from rightreason.analysis.report.page import to_plain

    frame = run(
        file,
        levels=levels,
        outcome=outcome or (),
        condition=condition,
        participant=participant,
        item=item,
        success=success,
        alternative=alternative.value,
        decimal=decimal,
        sheet=sheet,
        encoding=encoding,
    )
    (found,) = to_plain(frame)
    if as_json:
        print_json(found)
        return
    out.print(f"{found['a']} against {found['b']}: {found['test']}, {found['n']} people")
    for side in "ab":
        mean = number(found[f"mean_{side}"], 3)
        out.print(f"  {found[side]}: {found[f'rows_{side}']} answers, mean {mean}")
    out.print(f"  {found['measure']}, with its 95% interval: {interval(found, 3)}")
    out.print(f"  p ({alternative}): {p_value(found['p'])}")
    for reason, count in found["left_out"].items():
        out.print(f"  Left out, {reason}: {count}")
    if found["note"]:
        out.print(found["note"])


@commands.command()
def power(
    folder: StudyFolder,
    into: Annotated[Path | None, out_folder("power")] = None,
    effect: Annotated[float, typer.Option(help="The gain in accuracy, as a share.")] = 0.226,
    baseline: Annotated[
        float | None,
        typer.Option(help="Accuracy without the gain. By default 0.355, or 0.5 for one stimulus."),
    ] = None,
    correlation: Annotated[
        float, typer.Option(help="Between a person's two answers, in a one-trial design.")
    ] = 0.0,
    person_sd: Annotated[float, typer.Option(help="Of people's skill, in logits.")] = 0.8,
    trial_sd: Annotated[float, typer.Option(help="Of the effect across trials, in logits.")] = 0.5,
    pair_sd: Annotated[float, typer.Option(help="Of the effect across agent pairs.")] = 0.3,
    dropout: Annotated[float, typer.Option(help="The share who do not finish.")] = 0.1,
    excluded: Annotated[float, typer.Option(help="The share of finishers left out.")] = 0.05,
    fee: Annotated[float, typer.Option(help="The recruiter's fee, as a share of pay.")] = 0.0,
    runs: Annotated[int, typer.Option(help="Simulated studies for each point.")] = 1000,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Find how many people, trials and agent pairs the study needs, and what it costs.

    Example: rightreason power my-study --effect 0.15 --fee 0.33
    """
    from rightreason.analysis.planning.power import power as run
    from rightreason.analysis.report.page import to_plain

    into = into or folder / "power"
    with progress_bars() as progress:
        found = run(
            folder,
            out=into,
            effect=effect,
            baseline=baseline,
            correlation=correlation,
            person_sd=person_sd,
            trial_sd=trial_sd,
            pair_sd=pair_sd,
            dropout=dropout,
            excluded=excluded,
            fee=fee,
            runs=runs,
            seed=seed,
            progress=progress,
        )
    if as_json:
        print_json({"format": 1, **to_plain(found)})
    else:
        out.print("\n".join(found.summary["advice"]))
    err.print(f"Wrote {into / 'power.html'} and power.json.")
    err.print(f'Next: set the target in study.toml, then rightreason freeze "{folder}"')
