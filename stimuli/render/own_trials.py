"""The trials that show a researcher's own files."""

from collections.abc import Iterator, Mapping

from rightreason.stimuli.render.check import IMAGES
from rightreason.stimuli.render.own_files import convert_image, convert_video
from rightreason.stimuli.render.shelf import Shelf
from rightreason.study.errors import UserError
from rightreason.study.files import file_sha256
from rightreason.study.load import named_path
from rightreason.study.manifest import Clip, Rendered, TrialKey
from rightreason.study.progress import Progress
from rightreason.study.questions.pick import SAME
from rightreason.study.spec.stimuli import PLAIN
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Stimulus


def own_trials(study: Study, shelf: Shelf, progress: Progress) -> dict[str, TrialKey]:
    views = study.views_by_trial()
    trials = [trial for trial in study.trials if trial.stimuli and trial.id in views]

    def sources(trial: str, stimulus: Stimulus) -> dict[str, str]:
        return {v: stimulus.file if v == PLAIN else stimulus.views[v] for v in views[trial]}

    wanted = [name for t in trials for each in t.stimuli for name in sources(t.id, each).values()]
    files, faults = dict.fromkeys(wanted, ""), []
    for done, source in enumerate(files, 1):
        path = named_path(shelf.folder, source)
        recipe = "own", source, file_sha256(path)
        try:
            if not shelf.has(recipe):
                convert = convert_image if path.suffix.lower() in IMAGES else convert_video
                shelf.add(recipe, convert(path))
                progress("Converting your files", done, len(files))
            files[source] = shelf.describe(recipe, source=source, source_sha256=recipe[2])
        except UserError as fault:
            faults.append(str(fault))
    if faults:
        raise UserError("\n".join(faults))
    return {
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


def unequal_files(trials: Mapping[str, TrialKey], clips: Mapping[str, Clip]) -> Iterator[str]:
    for name, trial in trials.items():
        shown = [clips[file] for stimulus in trial.stimuli for file in stimulus.clips.values()]
        shortest, longest = min(c.seconds for c in shown), max(c.seconds for c in shown)
        if longest - shortest > 0.1:
            yield (
                f"Trial '{name}': its files last from {shortest:g} to {longest:g} seconds. "
                "Length may give the answer away."
            )
