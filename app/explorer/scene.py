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
from rightreason.app.explorer.lines import moment_lines
from rightreason.app.explorer.request import SceneRequest
from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.agents.history import find_snapshots
from rightreason.stimuli.compare.lineup import line_up
from rightreason.stimuli.compare.recording import spread
from rightreason.stimuli.compare.timeline import Timeline, play_timeline, read_steps
from rightreason.stimuli.explanations.saliency.catalogue import find_method
from rightreason.stimuli.explanations.saliency.method import SaliencyMethod, Scores
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.episode import Step
from rightreason.stimuli.play.stretch import Player
from rightreason.stimuli.render.cast import agent_source, player_in
from rightreason.stimuli.tasks.workers import run_tasks
from rightreason.study.progress import Progress, silent
from rightreason.study.spec.stimuli import Clips
from rightreason.study.spec.study import Study

MOST_SNAPSHOTS = 8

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
        clip = math.ceil(seconds * agent.decision_rate)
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
    cards = dict(zip(request.agents, (agent.card for agent in lineup.values()), strict=True))
    return {
        "start": request.start,
        "seed": request.seed,
        "clipSeconds": seconds,
        "players": players,
        "embeddings": _embeddings(timelines, progress),
        "moments": _moments(request, cards, players, study),
    }


def _snapshots(source: str | Path) -> list[Agent]:
    folders = find_snapshots(source)
    kept = spread(len(folders), min(len(folders), MOST_SNAPSHOTS))
    return [load_agent(folders[index]) for index in kept]


def _player(name: str, agent: Agent, timeline: Timeline, clip: int) -> Json:
    return {
        "name": name,
        "rate": agent.decision_rate,
        "actionNames": agent.game.action_names,
        "frames": [_image(step.screen, "png") for step in timeline.steps],
        "actions": [step.action for step in timeline.steps],
        "scores": timeline.scores,
        "latestStart": None if timeline.end is None else timeline.end - clip,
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
        "probabilities": reading.probabilities.astype(float).round(4).tolist(),
        "values": reading.values,
        "memory": reading.memory,
        "scales": reading.scales,
        "overlays": {
            head: [_image(reading.light(agent, head, index), "jpeg") for index in range(len(steps))]
            for head in reading.maps
        },
    }


def _image(picture: Screen, kind: str) -> str:
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, kind, quality=90, subsampling=0, optimize=kind == "jpeg")
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _embeddings(timelines: dict[str, Timeline], progress: Progress) -> list[Json]:
    """A point is [player, index, x, y]."""
    names = list(timelines)
    wanted = [("RAM", "ram", names)]
    wanted += [(f"Hidden layer of {name}", "hidden", [name]) for name in names]
    embeddings = []
    for done, (title, array, members) in enumerate(wanted):
        progress("Embedding states", done, len(wanted))
        plane = embed_states(np.concatenate([timelines[name].arrays[array] for name in members]))
        owners = [(names.index(n), i) for n in members for i in range(len(timelines[n].steps))]
        points = [[*owner, *xy] for owner, xy in zip(owners, plane.round(4).tolist(), strict=True)]
        embeddings.append({"title": title, "points": points})
    return embeddings


def _moments(
    request: SceneRequest, cards: Json, players: list[Json], study: Study | None
) -> list[Json]:
    """For each pair and each single agent, the lines for a clip from each decision."""
    moments = []
    for size in (2, 1):
        for members in combinations(range(len(players)), size):
            agents = {request.agents[member]: cards[request.agents[member]] for member in members}
            length = min(len(players[member]["frames"]) for member in members)
            lines = [
                moment_lines(agents, request.seed, start, request.method, study)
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
