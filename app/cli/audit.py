"""`rightreason audit` and `rightreason edits`: saliency, tested by editing the game."""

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


@commands.command("audit")
def audit_command(
    agent: AgentName,
    folder: OutFolder,
    episodes: Annotated[int, typer.Option(help="Games to play. Verdicts need 8 or more.")] = 12,
    moments: Annotated[int, typer.Option(help="Times to fork each game.")] = 3,
    seconds: Annotated[float, typer.Option(help="How long the branches play on.")] = 10,
    seed: Seed = 0,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="A saliency method, all, or your own as file.py:function. Repeat it for several. "
            "The default is perturbation, jacobian, object and edges."
        ),
    ] = None,
    edit: Annotated[
        list[str] | None,
        typer.Option(help="A further edit to measure: a name, or file.py:function. Repeatable."),
    ] = None,
    video: Annotated[bool, typer.Option(help="Film the branches side by side.")] = True,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Test saliency maps by editing the game and watching the agent. A second run resumes.

    It edits games on rightreason's own Atari emulator; `rightreason edits AGENT` lists how.

    Example: rightreason audit breakout-overfit-1 --jobs 2 --out audited
    """
    from rightreason.app.audit import DEFAULT_METHODS
    from rightreason.stimuli.explanations.saliency.catalogue import expand_methods

    with progress_bars() as progress:
        results = rightreason.audit(
            agent,
            folder,
            episodes=episodes,
            moments=moments,
            seconds=seconds,
            seed=seed,
            methods=expand_methods(method or list(DEFAULT_METHODS)),
            edits=edit or (),
            video=video,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    if as_json:
        print_json(results)
        return
    for name, entry in (results["objects"] | results["edits"]).items():
        claims = entry.get("saliency", {})
        verdicts = ", ".join(f"{used} {claim['verdict']}" for used, claim in claims.items())
        moved = entry["action_effect"]["estimate"] or 0
        verb, what = (
            ("changes", "actions") if results["greedy"] else ("moves", "action probability")
        )
        out.print(f"{name}: its edit {verb} {moved:.1%} of the {what}. {verdicts}")
    for note in results["left_out"]:
        out.print(f"Left out: {note}")
    out.print(f"Wrote {folder / 'results.json'}. Next, open {folder / 'report.html'}.")


@commands.command("edits")
def edits_command(agent: AgentName, as_json: AsJson = False) -> None:
    """List the built-in edits of an agent's game.

    Example: rightreason edits breakout-overfit-1
    """
    from rightreason.stimuli.audit.measure import EDITABLE, describe_edits, why_uneditable

    loaded = rightreason.load_agent(agent)
    described, refusal = describe_edits(loaded), why_uneditable(loaded)
    if as_json:
        print_json(described)
        return
    for name, description in described.items():
        out.print(f"{name:<15} {description}")
    if refusal:
        origin = "These are the environment's own, for the `edits` of a counterfactual view. "
        out.print(origin + refusal if described else refusal)
    elif described:
        out.print("Give one to audit with --edit, or name it in a study's `edits`.")
    else:
        out.print(f"{loaded.card.game} has no built-in edits. {EDITABLE}")
