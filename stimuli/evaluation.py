"""`evaluate`: an agent's scores over whole games."""

from functools import partial
from operator import call
from pathlib import Path

from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.agents.card import Evaluation, Measurements
from rightreason.stimuli.games.cues import CueMode
from rightreason.stimuli.play.battery import Harmless
from rightreason.stimuli.play.scoring import (
    UNDISTURBED,
    Disturbance,
    Hints,
    RandomPlay,
    Shift,
    score_games,
    side_by_side,
)
from rightreason.stimuli.tasks.workers import run_tasks
from rightreason.study.errors import UserError
from rightreason.study.progress import Progress, silent

MAX_EPISODES = 10_000
CARD_EPISODES = 30


def evaluate(
    agent: str | Path | Agent,
    episodes: int = CARD_EPISODES,
    seed: int = 0,
    *,
    max_steps: int | None = None,
    cue: CueMode | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Play whole games, and keep their scores.

    Args:
        agent: A bundled name, a folder, FILE.py:FUNCTION or an `Agent`.
        episodes: How many games.
        seed: Game `i` has the seed `seed + i`.
        max_steps: The most decisions in one game.
        cue: For a student, its hints: "intact" (the default), "scrambled" or "removed".
        jobs: Worker processes.
        scheduler: The address of a Dask cluster, in their place.

    Returns:
        The `scores`, in the order of their seeds, and their `mean`.

    Example:
        >>> rightreason.evaluate("pong-expert", episodes=2, max_steps=5).scores
        (0.0, 0.0)
    """
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"The number of episodes must be from 1 to {MAX_EPISODES:,}.")
    agent, seeds = load_agent(agent), range(seed, seed + episodes)
    groups = side_by_side(agent, seeds)
    hints = Hints(cue) if cue else UNDISTURBED
    tasks = [partial(score_games, agent, group, max_steps, hints) for group in groups]
    title = f"Playing {agent.card.name}" + (f", cue {cue}" if cue else "")
    scores: dict[int, float] = {}
    progress(title, 0, episodes)
    for index, result in run_tasks(call, tasks, jobs, scheduler):
        scores.update(zip(groups[index], result["scores"], strict=True))
        progress(title, len(scores), episodes)
    return Evaluation.of([scores[each] for each in seeds], seed, max_steps)


def measure(
    agent: Agent,
    episodes: int = CARD_EPISODES,
    seed: int = 0,
    progress: Progress = silent,
    max_steps: int | None = None,
) -> Measurements:
    """What goes on a card: the score, that of random play, and a student's need for its cue."""

    def played(disturbance: Disturbance, title: str) -> Evaluation:
        scores: list[float] = []
        for group in side_by_side(agent, range(seed, seed + episodes)):
            scores += score_games(agent, group, max_steps, disturbance)["scores"]
            progress(f"Playing {agent.card.name}{title}", len(scores), episodes)
        return Evaluation.of(scores, seed, max_steps)

    usual = evaluate(agent, episodes, seed, max_steps=max_steps, progress=progress)
    random = played(RandomPlay(), " at random")
    if agent.card.cue:
        scrambled = evaluate(
            agent, episodes, seed, max_steps=max_steps, cue="scrambled", progress=progress
        )
    elif agent.card.shortcut:
        broken = Shift({"broken": True}) if agent.environment else Harmless("opponent moved")
        scrambled = played(broken, " with the shortcut broken")
    else:
        return Measurements(usual=usual, random=random)
    gain = usual.mean - random.mean
    kept = (scrambled.mean - random.mean) / gain if gain > 0 else None
    return Measurements(usual=usual, random=random, scrambled=scrambled, gain_kept=kept)
