"""A researcher's own files: the trials that show them, and those that texts name."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.render.clips.clip_folder import ClipFolder
from rightreason.stimuli.tasks.cache import Result, TaskCache
from rightreason.stimuli.uploads.convert import convert
from rightreason.study.errors import UserError
from rightreason.study.files import file_sha256
from rightreason.study.load import named_path
from rightreason.study.manifest import Rendered, TrialKey
from rightreason.study.progress import silent
from rightreason.study.questions.pick import SAME
from rightreason.study.spec.stimuli import PLAIN
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Stimulus, Trial
from rightreason.study.texts import named_files

MOST_GROWTH = 2
"""Lone stimuli get one size unless that makes them, together, this many times as large."""


class OwnFiles(NamedTuple):
    trials: dict[str, TrialKey]
    text_files: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Conversion:
    name: str
    sha256: str
    path: Path = field(compare=False)

    def __call__(self) -> Arrays:
        clip, changes = convert(self.path)
        return clip.arrays() | {"changes": np.array(changes, dtype=str)}


def _source(stimulus: Stimulus, view: str) -> str:
    return stimulus.file if view == PLAIN else stimulus.views[view]


def own_files(study: Study, folder: Path, cache: TaskCache, clips: ClipFolder) -> OwnFiles:
    views, continued, in_texts = study.views_by_trial(), study.feedback_trials(), named_files(study)
    trials = [trial for trial in study.trials if not trial.is_filmed and trial.id in views]
    sources = [_source(each, v) for t in trials for each in t.stimuli for v in views[t.id]]
    sources += [each.next for t in trials if t.id in continued for each in t.stimuli if each.next]
    sources += [file for t in trials for each in t.stimuli for file in each.situations.values()]
    paths = {name: named_path(folder, name) for name in [*sources, *in_texts]}
    tasks = {name: Conversion(name, file_sha256(path), path) for name, path in paths.items()}
    converted = _converted(tasks, cache)
    notes = [f"{name} {change}" for name, each in converted.items() for change in each["changes"]]
    _equalise(trials, views, converted, clips)
    files = {
        name: clips.add(converted[name], source=name, source_sha256=task.sha256)
        for name, task in tasks.items()
    }
    keys = {
        trial.id: TrialKey(
            pair=trial.pair,
            null=trial.null,
            key=SAME if trial.null else trial.key,
            declared=bool(trial.null or trial.key or trial.keys),
            stimuli=tuple(
                Rendered(
                    role=each.role,
                    clips={view: files[_source(each, view)] for view in views[trial.id]},
                    next_clip=files[each.next] if each.next and trial.id in continued else None,
                    situations={test: files[file] for test, file in each.situations.items()},
                )
                for each in trial.stimuli
            ),
        )
        for trial in trials
    }
    return OwnFiles(keys, {name: files[name] for name in in_texts}, notes)


def _converted(tasks: Mapping[str, Conversion], cache: TaskCache) -> dict[str, Result]:
    """One at a time, so that every faulty file is named."""
    converted, faults = {}, []
    for done, (name, task) in enumerate(tasks.items(), 1):
        try:
            converted[name] = replace(cache, progress=silent).result("", task)
            cache.progress("Converting your files", done, len(tasks))
        except UserError as fault:
            faults.append(str(fault))
    if faults:
        raise UserError("\n".join(faults))
    return converted


def _equalise(
    trials: list[Trial],
    views: Mapping[str, list[str]],
    converted: Mapping[str, Result],
    clips: ClipFolder,
) -> None:
    groups = []
    lone: dict[str, list[Result]] = defaultdict(list)
    for trial in trials:
        for view in views[trial.id]:
            groups.append(files := [converted[_source(each, view)] for each in trial.stimuli])
            lone[view] += files if len(files) == 1 and (trial.key or trial.keys) else []
    for files in lone.values():
        sizes = [len(file["content"]) for file in files]
        if max(sizes, default=0) * len(sizes) <= MOST_GROWTH * sum(sizes):
            groups.append(files)
    clips.equalise(groups)
