"""Everything that the browser needs to show a stretch of play, computed in one go."""

import base64
import io
import math
from collections.abc import Sequence
from functools import partial
from itertools import combinations, count
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rightreason.analysis.compare.embedding import embed_states
from rightreason.app.explorer.lines import Agents, trial_lines
from rightreason.app.explorer.request import SceneRequest
from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.agents.history import find_snapshots
from rightreason.stimuli.compare.lineup import line_up
from rightreason.stimuli.compare.recording import reduced, spread
from rightreason.stimuli.compare.states import as_rows, on_one_scale, shared_array
from rightreason.stimuli.compare.timeline import Timeline, play_timeline, read_steps
from rightreason.stimuli.explanations.saliency.catalogue import find_method
from rightreason.stimuli.explanations.saliency.method import SaliencyMethod, Scores
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.episode import Step
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.render.cast import agent_source, player_in
from rightreason.stimuli.tasks.workers import run_tasks
from rightreason.study.progress import Progress, silent
from rightreason.study.spec.stimuli import Clips, View
from rightreason.study.spec.study import Study

MOST_SNAPSHOTS = 8
STATES = {"ram": "RAM", "observations": "Observations", "frames": "Screens"}

Json = dict[str, Any]


def build_scene(
    request: SceneRequest, folder: Path, study: Study | None, progress: Progress = silent
) -> Json:
    # As a task it has one thread, and leaves the other cores to a survey on this machine.
    ((_, scene),) = run_tasks(partial(_scene, folder, study, progress), [request])
    return scene


def _scene(folder: Path, study: Study | None, progress: Progress, request: SceneRequest) -> Json:
    sources = [agent_source(folder, name) for name in request.agents]
    lineup = line_up(sources)
    seconds = (study.clips if study else Clips()).seconds
    method = find_method(request.method, folder=folder)
    players, timelines = [], {}
    for source, (name, agent) in zip(sources, lineup.items(), strict=True):
        # A study may show its controls random hints, which makes another game of the same seed.
        cue = player_in(study, name, agent).cue if study else None
        # A short game's clip goes on with the next game, so it cannot start too late.
        clip = 0 if agent.game.is_short else math.ceil(seconds * agent.decision_rate)
        timeline = play_timeline(
            Player.of(agent, cue), request.seed, request.start, request.steps, clip
        )
        networks = [
            _network(earlier, list(timeline.stretch.seen_by(earlier)), method, progress)
            for earlier in (_snapshots(source) if request.snapshots else ())
        ]
        networks.append(_network(agent, timeline.steps, method, progress))
        players.append(_player(name, agent, timeline, clip) | {"networks": networks})
        timelines[name] = timeline
    agents = dict(zip(request.agents, lineup.values(), strict=True))
    return {
        "start": request.start,
        "seed": request.seed,
        "clipSeconds": seconds,
        "players": players,
        "embeddings": _embeddings(timelines, progress),
        "moments": _moments(request, agents, players, study),
    }


def _snapshots(source: str | Path) -> list[Agent]:
    folders = find_snapshots(source)
    kept = spread(len(folders), min(len(folders), MOST_SNAPSHOTS))
    return [load_agent(folders[index]) for index in kept]


def _player(name: str, agent: Agent, timeline: Timeline, clip: int) -> Json:
    last = timeline.steps[-1]
    return {
        "name": name,
        "rate": agent.decision_rate,
        "actionNames": agent.game.action_names,
        "outputs": "controls" if agent.is_continuous else agent.outputs,
        "frames": [_image(reduced(step.screen), "png") for step in timeline.steps],
        "endFrame": _image(reduced(last.film[-1]), "png") if last.over else None,
        "actions": [None if agent.is_continuous else step.action for step in timeline.steps],
        "scores": timeline.scores,
        "latestStart": None if timeline.end is None or not clip else timeline.end - clip,
    }


def _network(
    agent: Agent, steps: Sequence[Step], method: SaliencyMethod, progress: Progress
) -> Json:
    done = count(1)

    def counted(agent: Agent, step: Step) -> Scores:
        progress(f"Explaining {agent.card.name}", next(done), len(steps))
        return method(agent, step)

    reading = read_steps(agent, steps, counted)
    training = agent.card.training
    return {
        "trainingSteps": training.steps if training else None,
        "outputs": [
            [None if math.isnan(each) else round(each, 6) for each in row]
            for row in reading.outputs.tolist()
        ],
        "ranges": _ranges(agent, reading.outputs),
        "values": reading.values,
        "memory": reading.memory,
        "scales": reading.scales,
        "stills": agent.environment
        and [_image(still, "jpeg") for still in reading.stills(agent, steps)],
        "overlays": {
            head: [_image(reading.light(agent, head, index), "jpeg") for index in range(len(steps))]
            for head in (() if agent.environment else reading.maps)
        },
    }


def _ranges(agent: Agent, outputs: np.ndarray) -> list[list[float]]:
    """The two ends of each action's bar."""
    seen = np.array([np.nanmin(outputs), np.nanmax(outputs)])
    ends = np.tile(
        [0, 1] if agent.outputs in ("logits", "actions") else seen, (outputs.shape[1], 1)
    )
    if (bounds := agent.game.bounds) is not None:
        ends = np.where(np.isfinite(bounds.T), bounds.T, seen)
    return ends.astype(float).tolist()


def _image(picture: Screen, kind: str) -> str:
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, kind, quality=90, subsampling=0, optimize=kind == "jpeg")
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _embeddings(timelines: dict[str, Timeline], progress: Progress) -> list[Json]:
    """A point is [player, index, x, y]."""
    names = list(timelines)
    agents = [timeline.stretch.agent for timeline in timelines.values()]
    shared, layered = shared_array(agents), [n for n in names if "hidden" in timelines[n].arrays]
    wanted = [(STATES[shared], shared, names)]
    wanted += [(f"Hidden layer of {name}", "hidden", [name]) for name in layered]
    embeddings = []
    for done, (title, array, members) in enumerate(wanted):
        progress("Embedding states", done, len(wanted))
        rows = np.concatenate([as_rows(array, timelines[name].arrays[array]) for name in members])
        plane = embed_states(on_one_scale(array, rows, agents[0]))
        owners = [(names.index(n), i) for n in members for i in range(len(timelines[n].steps))]
        points = [[*owner, *xy] for owner, xy in zip(owners, plane.round(4).tolist(), strict=True)]
        embeddings.append({"title": title, "points": points})
    return embeddings


def _moments(
    request: SceneRequest, cast: Agents, players: list[Json], study: Study | None
) -> list[Json]:
    """For each pair and each single agent, the lines for a clip from each decision."""
    moments = []
    for size in (2, 1):
        for members in combinations(range(len(players)), size):
            agents = {request.agents[member]: cast[request.agents[member]] for member in members}
            length = min(len(players[member]["frames"]) for member in members)
            lines = [
                trial_lines(agents, request.seed, start, View(method=request.method), study)
                for start in range(request.start, request.start + length)
            ]
            moments.append(
                {
                    "title": " and ".join(players[member]["name"] for member in members),
                    "players": members,
                    "setup": lines[0].setup,
                    "trials": [each.trial for each in lines],
                }
            )
    return moments
