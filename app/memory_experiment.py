"""The paper's memory experiment: `stimuli` plays the games, and `analysis` judges the peak."""

import json
from pathlib import Path

from rightreason.analysis.saliency.contacts import AroundContacts, around_contacts, draw_contacts
from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.explain.memory import memory_trace, write_memory_clip
from rightreason.study.errors import UserError
from rightreason.study.files import write_text
from rightreason.study.progress import Progress, silent

FORMAT_VERSION = 1
SHOWN_STEPS = 300
MAX_EPISODES = 1_000


def memory_experiment(
    agent: str | Path | Agent,
    out: str | Path,
    *,
    episodes: int = 10,
    steps: int = 1_000,
    seed: int = 0,
    progress: Progress = silent,
) -> AroundContacts:
    """Write figure.png, clip.mp4 and results.json. Game `i` has the seed `seed + i`.

    Args:
        agent: A bundled name, a folder, FILE.py:FUNCTION or an `Agent`.
        out: The folder to write to.
        episodes: How many games to play.
        steps: The most decisions in one game.
        seed: The first game's seed.
        progress: Called with `(task, done, total)`.

    Returns:
        The `curve` of memory saliency around the paddle's `contacts`, and a `verdict`.

    Example:
        >>> result = rightreason.memory_experiment("pong-expert", "memory", episodes=1, steps=30)
        >>> isinstance(result.verdict, str)
        True
    """
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"Ask for 1 to {MAX_EPISODES:,} episodes, not {episodes:,}.")
    player, folder, traces = load_agent(agent), Path(out), []
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(episodes):
        traces.append(memory_trace(player, seed + index, steps))
        progress("Games", index + 1, episodes)
    found, name = around_contacts(traces), player.card.name
    document = {"format_version": FORMAT_VERSION, "agent": name, "seed": seed, **found.as_dict()}
    write_text(folder / "results.json", json.dumps(document, indent=2) + "\n")
    draw_contacts(folder / "figure.png", name, traces[0], found, SHOWN_STEPS)
    write_memory_clip(folder / "clip.mp4", player, seed, traces[0], SHOWN_STEPS, progress)
    return found
