"""`rightreason summarize`: an agent's most important moments."""

from typing import Annotated

import typer

import rightreason
from rightreason.app.cli.console import (
    AgentName,
    AsJson,
    Jobs,
    OutFolder,
    Scheduler,
    Seed,
    out,
    print_json,
    progress_bars,
)

commands = typer.Typer()


@commands.command("summarize")
def summarize_command(
    agent: AgentName,
    folder: OutFolder,
    method: Annotated[
        str,
        typer.Option(help="highlights, highlights-div, critical, disagreements, random or first."),
    ] = "highlights",
    count: Annotated[int, typer.Option(help="Moments to show.")] = 5,
    episodes: Annotated[int, typer.Option(help="Games to choose from.")] = 10,
    seed: Seed = 0,
    other: Annotated[
        str | None, typer.Option(metavar="AGENT", help="For disagreements, the second agent.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="The length of each moment.")] = 2,
    max_steps: Annotated[int, typer.Option(help="The most decisions in one game.")] = 100_000,
    gallery: Annotated[bool, typer.Option("--gallery", help="Stills in place of a video.")] = False,
    huber: Annotated[
        bool, typer.Option("--huber", help="Make highlights-div follow Huber et al.'s code.")
    ] = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Film the moments that matter most to an agent, and list them.

    Example: rightreason summarize pong-expert --method highlights --count 5 --episodes 3 --out top
    """
    with progress_bars() as progress:
        summary = rightreason.summarize(
            agent,
            folder,
            method=method,
            count=count,
            episodes=episodes,
            seed=seed,
            other=other,
            seconds=seconds,
            max_steps=max_steps,
            gallery=gallery,
            huber=huber,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    if as_json:
        print_json(summary)
        return
    for moment in summary["moments"]:
        out.print("Seed {seed}, step {step}: importance {importance:.4g}".format_map(moment))
    video = folder / ("summary.png" if gallery else "summary.mp4")
    out.print(f"Wrote {video} and {folder / 'moments.json'}")
