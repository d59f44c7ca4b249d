"""Running every experiment that applies to an agent."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.audit.experiments.amidar import enemy_distance, score_schedules
from rightreason.stimuli.audit.experiments.clips import side_by_side
from rightreason.stimuli.audit.experiments.common import Subject, Tables
from rightreason.stimuli.audit.experiments.objects import edit_objects
from rightreason.stimuli.audit.experiments.sanity import actor_layers, check_methods
from rightreason.stimuli.audit.experiments.tunnel import tunnel
from rightreason.stimuli.explanations.counterfactuals.search import known_edits
from rightreason.stimuli.explanations.saliency.catalogue import without_baselines
from rightreason.stimuli.explanations.saliency.method import SaliencyMethod
from rightreason.stimuli.games.edits.catalogue import MAPS, NamedEdit, probes_for
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.study.errors import UserError

CHECKED_FRAMES = 2
EDITABLE = (
    f"Built-in edits exist for {', '.join(MAPS)}. In any other game on rightreason's own Atari "
    "emulator, give your own with --edit file.py:function."
)
CASE_STUDIES: dict[str, tuple[str, Callable[[Subject], Tables]]] = {
    "tunnel": ("breakout", tunnel),
    "score": ("amidar", score_schedules),
    "enemy distance": ("amidar", enemy_distance),
}


@dataclass(frozen=True)
class Measured:
    tables: dict[str, pd.DataFrame]
    """Each row names its episode. A table without rows is absent."""
    edits: dict[str, NamedEdit]
    """By object, or by its own name for an edit that tests no object."""
    objects: list[str]
    clips: dict[str, bytes]
    left_out: list[str]


def describe_edits(agent: Agent) -> dict[str, str]:
    edits = known_edits(Episode(agent, 0))
    return {name: NamedEdit(name, edit).description for name, edit in edits.items()}


def why_uneditable(agent: Agent) -> str | None:
    if agent.environment is None:
        return None
    return (
        f"{agent.card.name} plays the Gymnasium environment {agent.card.game}, and an audit edits "
        f"the RAM of an Atari game. {EDITABLE} For this agent, use `compare --parts noise`, or a "
        'study with [measure] kind = "shift". An Atari checkpoint can be brought to the emulator '
        "with `agents import`."
    )


def measure(
    agent: Agent,
    methods: Mapping[str, SaliencyMethod],
    own_edits: Sequence[NamedEdit],
    cache: TaskCache,
    *,
    seeds: range,
    moments: int,
    seconds: float,
    clips: bool,
) -> Measured:
    game, probes = agent.card.game, probes_for(agent.card)
    edits = dict(probes)
    for edit in own_edits:
        if edits.setdefault(edit.name, edit) != edit:
            raise UserError(f"An object or another edit is called '{edit.name}' too. Rename it.")
    subjects = [Subject(agent, seed, methods) for seed in seeds]
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    left_out = []

    def collect(title: str, experiment: Any, among: list[Subject], *settings: Any) -> None:
        tasks = {subject.seed: partial(experiment, subject, *settings) for subject in among}
        for tables in cache.results(title, tasks).values():
            for name, records in tables.load().items():
                parts[name].append(pd.DataFrame(records))

    if edits:
        collect("Editing objects", edit_objects, subjects, edits, moments, seconds)
    if game not in MAPS:
        left_out.append(f"The objects of {game}: it has no built-in edits. {EDITABLE}")
    collect("Checking methods", check_methods, subjects, CHECKED_FRAMES)
    if not actor_layers(agent):
        left_out.append("The randomisation check: the policy has no torch layers to re-initialise.")

    real = {name: methods[name] for name in without_baselines(methods)}
    explained = [replace(subject, methods=real) for subject in subjects]
    for title, (its_game, experiment) in CASE_STUDIES.items():
        if its_game == game:
            collect(f"Case study: {title}", experiment, explained)
        else:
            left_out.append(f"The {title} case study: it needs an agent for {its_game}.")

    filmed = edits if clips else {}
    tasks = {name: partial(side_by_side, explained[0], filmed[name], seconds) for name in filmed}
    videos = {name: each.load() for name, each in cache.results("Filming branches", tasks).items()}
    left_out += [
        f"The clip of {edits[target].name}: the first episode never held that edit."
        for target, video in videos.items()
        if not video
    ]
    return Measured(
        tables={name: pd.concat(some, ignore_index=True) for name, some in parts.items()},
        edits=edits,
        objects=list(probes),
        clips={target: video["content"].tobytes() for target, video in videos.items() if video},
        left_out=left_out,
    )
