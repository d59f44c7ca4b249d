"""`compare`: measure how agents differ, and write the report."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rightreason.analysis.compare.embedding import embed_states
from rightreason.analysis.compare.learning import learning_curve
from rightreason.analysis.compare.leftovers import clearing_leftovers
from rightreason.analysis.compare.report import FIGURES, FILES, Report
from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.history import find_curve
from rightreason.stimuli.compare.comparison import AgentComparison
from rightreason.stimuli.compare.lineup import line_up
from rightreason.stimuli.compare.recording import Arrays
from rightreason.stimuli.compare.settings import CompareSettings, parse_parts
from rightreason.stimuli.compare.states import on_one_scale, shared_array
from rightreason.stimuli.play.gain import share_kept
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.stimuli.tasks.workers import workers
from rightreason.study.errors import UserError
from rightreason.study.progress import Progress, silent

Source = str | Path | Agent

_USUAL = CompareSettings()


def compare(
    agents: Sequence[Source],
    out: str | Path,
    *,
    parts: str | Iterable[str] | None = None,
    episodes: int = _USUAL.episodes,
    steps: int = _USUAL.steps,
    max_steps: int = _USUAL.max_steps,
    observation_noise: Sequence[float] = _USUAL.observation_noise,
    weight_noise: Sequence[float] = _USUAL.weight_noise,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Compare agents of one game. Finished work in `out` is not done again.

    Args:
        agents: Bundled names, folders, FILE.py:FUNCTION or `Agent`s.
        out: The folder for `report.html` and `results.json`.
        parts: Only these analyses.
        episodes: Games for each agent, and for each level of noise.
        steps: The most decisions in a recorded game.
        max_steps: The most decisions in a game that is scored under noise.
        observation_noise: Standard deviations, where white is 1.
        weight_noise: Standard deviations.
        seed: Game `i` has the seed `seed + i`.
        jobs: Worker processes.
        scheduler: A Dask scheduler's address.
        progress: Called with `(task, done, total)`.

    Returns:
        What results.json holds.

    Example:
        >>> found = rightreason.compare(["breakout-ppo"], "out", parts="filters")
        >>> "filters" in found
        True
    """
    sources = [agents] if isinstance(agents, Source) else list(agents)
    settings = CompareSettings(
        parts=parse_parts(parts),
        episodes=episodes,
        steps=steps,
        max_steps=max_steps,
        observation_noise=tuple(observation_noise),
        weight_noise=tuple(weight_noise),
        seed=seed,
    )
    lineup, out = line_up(sources), Path(out)
    if out.is_file():
        raise UserError(f"{out} is a file. Give --out a folder.")
    first = next(iter(lineup.values()))
    with clearing_leftovers(out, FIGURES, FILES), workers(jobs, scheduler) as run:
        comparison = AgentComparison(
            lineup, settings, out, TaskCache(out / ".cache", run, progress)
        )
        report = Report(
            out, {name: comparison.stem(name) for name in lineup}, first.game.action_names
        )
        # The only files of the user's come first, so that a fault in one costs no waiting.
        if "curves" in settings.parts:
            report.add_curves(_curves(comparison, dict(zip(lineup, sources, strict=True))))
        _measure(comparison, report)
        return report.write(
            game=first.card.game,
            gymnasium=first.environment is not None,
            actions=report.actions,
            agents=[_about(name, agent) for name, agent in lineup.items()],
            settings=settings.model_dump(),
            skipped=comparison.skipped,
        )


def _measure(comparison: AgentComparison, report: Report) -> None:
    parts = comparison.settings.parts
    if "rollouts" in parts:
        report.add_rollouts(comparison.rollouts)
    for kind in ("observation-noise", "weight-noise"):
        if kind in parts:
            report.add_noise(
                kind, comparison.noise_scores(kind), comparison.random_scores, share_kept
            )
    if "filters" in parts:
        report.add_filters(*comparison.filters())
    if "distinctiveness" in parts:
        report.add_distinctiveness(comparison.guesses())
    if "embeddings" in parts:
        report.add_embeddings(*_embeddings(comparison))
    if "patches" in parts:
        report.add_patches(comparison.patches())
    if "synthesis" in parts:
        report.add_syntheses(comparison.syntheses())
    if "videos" in parts:
        report.add_videos(*comparison.videos())


def _curves(comparison: AgentComparison, sources: Mapping[str, Source]) -> dict[str, pd.DataFrame]:
    curves = {}
    for name, source in sources.items():
        path = None if isinstance(source, Agent) else find_curve(source)
        if path is None and comparison.agents[name].card.architecture == "custom":
            comparison.skip("curves", name, "It was trained by other code, which keeps its curve.")
        elif path is None:
            comparison.skip("curves", name, "It has no curve.csv, which training writes.")
        elif (curve := learning_curve(path)).empty:
            comparison.skip("curves", name, "Its curve.csv has no game with a score.")
        else:
            curves[name] = curve
    return curves


def _embeddings(comparison: AgentComparison) -> tuple[str, pd.DataFrame, dict[str, pd.DataFrame]]:
    agents = list(comparison.agents.values())
    array, hidden = shared_array(agents), comparison.hidden_states()
    groups = [comparison.game_states(array), *({name: states} for name, states in hidden.items())]
    states = [np.concatenate([arrays["states"] for arrays in group.values()]) for group in groups]
    states[0] = on_one_scale(array, states[0], agents[0])
    tasks = dict(enumerate(partial(_plane, each, comparison.settings.seed) for each in states))
    planes = comparison.cache.results("Embedding", tasks).values()
    tables = []
    for group, plane in zip(groups, planes, strict=True):
        facts = [
            pd.DataFrame({"agent": name} | {key: arrays[key] for key in arrays if key != "states"})
            for name, arrays in group.items()
        ]
        tables.append(pd.concat(facts, ignore_index=True).assign(**plane.load()))
    return array, tables[0], dict(zip(hidden, tables[1:], strict=True))


def _plane(states: np.ndarray, seed: int) -> Arrays:
    return dict(zip("xy", embed_states(states, seed).T, strict=True))


def _about(name: str, agent: Agent) -> dict[str, Any]:
    card = agent.card
    return {
        "name": name,
        "role": card.role,
        "architecture": card.architecture,
        "outputs": agent.outputs,
        "description": card.description,
        "sha256": card.sha256,
        "training_steps": card.training and card.training.steps,
        "card_score": card.measured and card.measured.usual.mean,
    }
