"""What would show a video before the one time that it is to play, or hold up the press."""

from collections.abc import Iterator

from rightreason.study.manifest import Manifest
from rightreason.study.problem import Problem, Problems
from rightreason.study.questions.press import window_of
from rightreason.study.spec.flow import Block
from rightreason.study.spec.study import Study


def _presses(study: Study) -> list[str]:
    return [question.id for question in study.questions if question.plays_once]


def press_problems(study: Study) -> Problems:
    for name in _presses(study)[1:]:
        message = "is a second press. Keep one: a trial can give it another text."
        yield Problem(f"questions[{name}]", message)
    for name in _presses(study):
        for block in (each for each in study.blocks if name in each.questions):
            yield from _block(study, block, name)


def _block(study: Study, block: Block, name: str) -> Problems:
    key = f"blocks[{block.name}]"
    at, step = next(((n, s) for n, s in enumerate(block.pages) if name in s.questions), (0, None))
    if step is None:
        return
    if len(step.questions) > 1:
        yield Problem(key, f"a press is sent at once, so '{name}' needs a step of its own.")
    if not step.stimuli or any(each.stimuli for each in block.pages[:at]):
        yield Problem(f"{key}.steps", f"need '{name}' in the first one that shows the video.")
    if "seek" in block.controls and len(block.pages) == 1:
        yield Problem(f"{key}.controls", "a video with a press cannot be sought. Remove seek.")
    for trial in study.trials_in(block):
        if study.size_of(trial) > 1:
            yield Problem(trial.where, f"needs one video for '{name}', and has several.")
        if step.time_limit or trial.time_limit or block.time_limit:
            message = "would cut off the untimed form of a press. Give only other steps one."
            yield Problem(f"{key}.time_limit", message)
        if not block.practice and (other := _shown_before(study, block, trial.id)):
            message = f"repeats the video of '{trial.id}' from '{other}', so people would know it."
            yield Problem(key, f"{message} Give each block its own `trials`.")


def _shown_before(study: Study, block: Block, trial: str) -> str | None:
    def meet(each: Block) -> set[str]:
        return {a for a in study.arm_names for t in study.trials_in(each, a) if t.id == trial}

    may_precede = (
        other
        for at, other in enumerate(study.blocks)
        if at < study.blocks.index(block)
        or (other is not block and (other.counterbalance and block.counterbalance))
    )
    return next((other.name for other in may_precede if meet(other) & meet(block)), None)


def unfit_files(study: Study, manifest: Manifest) -> Iterator[str]:
    """A researcher's own files in which nobody could press as their key asks."""
    asking = [(name, b) for name in _presses(study) for b in study.blocks if name in b.questions]
    for name, trial in ((name, t) for name, block in asking for t in study.trials_in(block)):
        entry = manifest.trials.get(trial.ids[0])
        window = window_of(trial.keys[name]) if name in trial.keys else None
        for clip in map(
            manifest.clips.__getitem__, entry.stimuli[0].clips.values() if entry else ()
        ):
            where = f"Trial '{trial.id}': {clip.source or 'its clip'}"
            if clip.media != "video":
                yield f"{where} is a picture, and '{name}' needs a video."
            elif window and window.end > clip.seconds:
                yield f"{where} lasts {clip.seconds:g} s, and its window ends at {window.end:g} s."
