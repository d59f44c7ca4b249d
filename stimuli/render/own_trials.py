"""The trials that show a researcher's own files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rightreason.stimuli.own.convert import convert
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.render.clip_folder import ClipFolder
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.study.errors import UserError
from rightreason.study.files import file_sha256
from rightreason.study.load import named_path
from rightreason.study.manifest import Clip, Rendered, TrialKey
from rightreason.study.progress import silent
from rightreason.study.questions.pick import SAME
from rightreason.study.spec.stimuli import PLAIN
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Stimulus


@dataclass(frozen=True)
class Conversion:
    name: str
    sha256: str
    path: Path = field(compare=False)

    def __call__(self) -> Arrays:
        clip, changes = convert(self.path)
        return clip.arrays() | {"changes": np.array(changes, dtype=str)}


def own_trials(
    study: Study, folder: Path, cache: TaskCache, clips: ClipFolder
) -> tuple[dict[str, TrialKey], list[str]]:
    """The trials, and a sentence for each change that a file needed."""
    views = study.views_by_trial()
    trials = [trial for trial in study.trials if trial.stimuli and trial.id in views]

    def sources(trial: str, stimulus: Stimulus) -> dict[str, str]:
        return {v: stimulus.file if v == PLAIN else stimulus.views[v] for v in views[trial]}

    wanted = [name for t in trials for each in t.stimuli for name in sources(t.id, each).values()]
    files, faults, changes = dict.fromkeys(wanted, ""), [], []
    for done, source in enumerate(files, 1):
        task = Conversion(source, file_sha256(path := named_path(folder, source)), path)
        try:
            converted = replace(cache, progress=silent).result("", task)
            cache.progress("Converting your files", done, len(files))
            files[source] = clips.add(converted, source=source, source_sha256=task.sha256)
            changes += [f"{source} {change}" for change in converted["changes"]]
        except UserError as fault:
            faults.append(str(fault))
    if faults:
        raise UserError("\n".join(faults))
    keys = {
        trial.id: TrialKey(
            pair=trial.pair,
            null=trial.null,
            key=SAME if trial.null else trial.key,
            stimuli=tuple(
                Rendered(
                    role=each.role, clips={v: files[s] for v, s in sources(trial.id, each).items()}
                )
                for each in trial.stimuli
            ),
        )
        for trial in trials
    }
    return keys, changes


def unequal_files(trials: Mapping[str, TrialKey], clips: Mapping[str, Clip]) -> Iterator[str]:
    for name, trial in trials.items():
        shown = [clips[file] for stimulus in trial.stimuli for file in stimulus.clips.values()]
        shortest, longest = min(c.seconds for c in shown), max(c.seconds for c in shown)
        if longest - shortest > 0.1:
            yield (
                f"Trial '{name}': its files last from {shortest:g} to {longest:g} seconds. "
                "Length may give the answer away."
            )
