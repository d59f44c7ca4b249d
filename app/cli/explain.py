"""`rightreason explain` and `rightreason paper`: saliency on an agent's games."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

import rightreason
from rightreason.app.cli.console import AgentName, Device, OutFolder, Seed, out, progress_bars

commands = typer.Typer()
paper = typer.Typer(help="Repeat the experiments of Greydanus et al. 2018.", no_args_is_help=True)
commands.add_typer(paper, name="paper")

Steps = Annotated[int, typer.Option(help="Decisions to show. Agents make 15 to 20 a second.")]
Start = Annotated[int, typer.Option(help="Decisions to play first.")]
Palette = Annotated[str, typer.Option(help="The overlay's colours: colourblind or paper.")]
Agents = Annotated[
    list[str] | None, typer.Argument(help="Names or folders, in place of the bundled agents.")
]


@commands.command("explain")
def explain_command(
    agent: AgentName,
    folder: OutFolder,
    steps: Steps = 200,
    seed: Seed = 0,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="perturbation (the default), jacobian, object, sarfa, rise, occlusion, "
            "integrated-gradients, grad-cam, lrp, smoothgrad, edges, motion, all, or your own as "
            "file.py:function or file.npz. Repeat it to see methods side by side."
        ),
    ] = None,
    cue: Annotated[
        Literal["intact", "scrambled", "removed"] | None,
        typer.Option(help="The hints to show. Students get intact ones unless told otherwise."),
    ] = None,
    video: Annotated[bool, typer.Option(help="Also draw clip.mp4 and figure.png.")] = True,
    palette: Palette = "colourblind",
    draft: Annotated[bool, typer.Option("--draft", help="Approximate, to finish sooner.")] = False,
    signed: Annotated[
        bool, typer.Option("--signed", help="Show what speaks for and against the action.")
    ] = False,
    device: Device = "cpu",
) -> None:
    """Play a game, and draw what the agent's decisions depend on.

    Example: rightreason explain breakout-overfit-1 --steps 200 --out explained
    """
    from rightreason.stimuli.explanations.saliency.catalogue import expand_methods

    with progress_bars() as progress:
        rollout = rightreason.explain(
            agent,
            folder,
            steps=steps,
            seed=seed,
            methods=expand_methods(method or ["perturbation"]),
            cue=cue,
            video=video,
            palette=palette,
            draft=draft,
            signed=signed,
            device=device,
            progress=progress,
        )
    if rollout.steps < steps:
        out.print(f"The game ended after {rollout.steps} decisions.")
    for name, share in rollout.cue_shares.items():
        out.print(f"{name}: {share:.1%} of the actor's saliency lies on the hints.")
    _finish(filter(None, (rollout.path, rollout.clip, rollout.figure)))


@paper.command()
def strong(
    folder: OutFolder,
    agents: Agents = None,
    steps: Steps = 150,
    start: Start = 100,
    seed: Seed = 0,
    palette: Palette = "colourblind",
    device: Device = "cpu",
) -> None:
    """Show what strong agents attend to, actor beside critic.

    Example: rightreason paper strong --out strong
    """
    with progress_bars() as progress:
        showing = rightreason.Showing(steps, seed, palette, device, progress)
        written = rightreason.strong_agents(agents or [], folder, showing, start)
    _finish(written)


@paper.command()
def weak(
    folder: OutFolder,
    agents: Agents = None,
    steps: Steps = 60,
    seed: Seed = 0,
    palette: Palette = "colourblind",
    device: Device = "cpu",
) -> None:
    """Show what weak agents attend to just before they lose a life or a point.

    Example: rightreason paper weak --out weak
    """
    with progress_bars() as progress:
        written = rightreason.weak_agents(
            agents or [], folder, rightreason.Showing(steps, seed, palette, device, progress)
        )
    _finish(written)


@paper.command()
def learning(
    folder: OutFolder,
    agents: Agents = None,
    steps: Steps = 150,
    start: Start = 100,
    seed: Seed = 0,
    palette: Palette = "colourblind",
    device: Device = "cpu",
) -> None:
    """Show attention during learning: every snapshot sees the trained agent's frames.

    Give the folder of a run made with 'agents train --snapshots N', or several agents.

    Example: rightreason paper learning --out learning
    """
    from rightreason.stimuli.explain import attention

    with progress_bars() as progress:
        showing = attention.Showing(steps, seed, palette, device, progress)
        written = attention.learning(agents or [], folder, showing, start)
    _finish(written)


@paper.command()
def memory(
    agent: AgentName,
    folder: OutFolder,
    episodes: Annotated[int, typer.Option(help="Games to average over.")] = 10,
    steps: Annotated[int, typer.Option(help="The most decisions in one game.")] = 1_000,
    seed: Seed = 0,
) -> None:
    """Chart memory saliency in Breakout or Pong, and test for a peak before the paddle hits.

    Example: rightreason paper memory breakout-control-1 --out memory
    """
    with progress_bars() as progress:
        found = rightreason.memory_experiment(
            agent, folder, episodes=episodes, steps=steps, seed=seed, progress=progress
        )
    out.print(found.verdict)
    _finish(folder / name for name in ("figure.png", "clip.mp4", "results.json"))


def _finish(written: Iterable[Path]) -> None:
    out.print(f"Wrote {', '.join(map(str, written))}")
    out.print("Next: test what you see with 'rightreason audit AGENT --out FOLDER'.")
