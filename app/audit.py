"""`audit`: measure an agent on the emulator, estimate, and write the report."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rightreason.analysis.audit.report import write_report
from rightreason.analysis.audit.results import estimate
from rightreason.analysis.report.page import to_plain
from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.audit.experiments.common import takes_its_best
from rightreason.stimuli.audit.measure import measure, why_uneditable
from rightreason.stimuli.explanations.saliency.catalogue import (
    find_method,
    method_name,
    without_baselines,
)
from rightreason.stimuli.explanations.saliency.method import OwnFunction, SaliencyMethod
from rightreason.stimuli.games.edits.catalogue import find_edit
from rightreason.stimuli.games.edits.scene import Edit
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.stimuli.tasks.workers import workers
from rightreason.study.errors import UserError
from rightreason.study.files import write_bytes
from rightreason.study.progress import Progress, silent

DEFAULT_METHODS = ("perturbation", "jacobian", "object", "edges")
LIMITS = {"episodes": (3, 1000), "moments": (1, 100), "seconds": (1, 120), "seed": (0, 2**31 - 1)}
CACHE = ".cache"


def audit(
    agent: str | Path | Agent,
    out: str | Path,
    *,
    episodes: int = 12,
    moments: int = 3,
    seconds: float = 10,
    seed: int = 0,
    methods: Sequence[str | OwnFunction] = DEFAULT_METHODS,
    edits: Sequence[str | Edit] = (),
    video: bool = True,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Test an agent's saliency maps against edits of its game. A second call resumes.

    Args:
        agent: A bundled name, a folder, FILE.py:FUNCTION or an `Agent`.
        out: The folder for the report and for finished work.
        episodes: Games to play.
        moments: Times to fork each game.
        seconds: How long the branches play on.
        seed: Game `i` has the seed `seed + i`.
        methods: Names, "file.py:function", or functions.
        edits: Measured as well as each object's own.
        video: Film the branches side by side.
        jobs: Worker processes.
        scheduler: A Dask scheduler's address.
        progress: Called with `(task, done, total)`.

    Returns:
        What results.json holds.

    Example:
        >>> brief = {"episodes": 3, "moments": 1, "seconds": 1, "video": False}
        >>> "tables" in rightreason.audit("pong-expert", "out", methods=["edges"], **brief)
        True
    """
    settings = {"episodes": episodes, "moments": moments, "seconds": seconds, "seed": seed}
    for name, (least, most) in LIMITS.items():
        if not least <= settings[name] <= most:
            raise UserError(f"--{name} must be from {least} to {most:,}, not {settings[name]}.")
    out, agent = Path(out), load_agent(agent)
    agent.policy  # noqa: B018 - refuses a script or a recording before any work
    if reason := why_uneditable(agent):
        raise UserError(reason)
    found, own_edits = _methods(methods), [find_edit(edit, agent.card) for edit in edits]
    out.mkdir(parents=True, exist_ok=True)
    with workers(jobs, scheduler) as run:
        measured = measure(
            agent,
            found,
            own_edits,
            TaskCache(out / CACHE, run, progress),
            seeds=range(seed, seed + episodes),
            moments=moments,
            seconds=seconds,
            clips=video,
        )
    clips = {}
    for number, (target, content) in enumerate(measured.clips.items(), 1):
        clips[target] = f"clips/{number}-{re.sub(r'[^a-zA-Z0-9_-]', '', target)}.mp4"
        write_bytes(out / clips[target], content)
    described = {
        target: {"edit": edit.name, "description": edit.description}
        for target, edit in measured.edits.items()
    }
    results = estimate(measured.tables, list(found), described, measured.objects, measured.left_out)
    results |= {
        "agent": agent.card.model_dump(include={"name", "game", "role", "sha256"}),
        "greedy": takes_its_best(agent),
        "settings": settings,
        "clips": clips,
        "clip_method": without_baselines(found)[0] if clips else None,
        "tables": [f"tables/{name}.csv" for name in measured.tables],
    }
    write_report(out, results, measured.tables)
    return to_plain(results)


def _methods(methods: Sequence[str | OwnFunction]) -> dict[str, SaliencyMethod]:
    found: dict[str, SaliencyMethod] = {}
    for method in methods:
        if not isinstance(method, str):
            name = getattr(method, "__name__", type(method).__name__)
            if name in found:
                raise UserError(f"Two of the methods are called '{name}'. Rename one.")
        elif method.lower().endswith(".npz"):
            raise UserError(
                f"{method} holds the maps of one game, and an audit needs maps of edited games. "
                "Give the method as file.py:function."
            )
        else:
            name = method if ".py:" in method.lower() else method_name(method)
        found[name] = find_method(method)
    if not found:
        raise UserError("Name at least one saliency method.")
    return found
