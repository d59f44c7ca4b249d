"""Problems with what a block shows: its views, and its steps."""

from collections.abc import Sequence
from itertools import pairwise

from rightreason.study.problem import Problem, Problems, unknown
from rightreason.study.spec.flow import Block
from rightreason.study.spec.stimuli import PLAIN
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial


def view_problems(study: Study, block: Block, key: str, view: str | dict[str, str]) -> Problems:
    views = [view] if isinstance(view, str) else view.values()
    yield from unknown(key, "view", dict.fromkeys(views), [PLAIN, *study.views])
    if isinstance(view, dict):
        yield from unknown(key, "arm", view, study.arm_names)
        for arm in study.arm_names:
            if arm not in view and block.is_for(arm):
                yield Problem(key, f"gives no view for the arm '{arm}'. Add one.")


def probe_problems(block: Block, probes: Sequence[str], trials: Sequence[Trial]) -> Problems:
    shown = {after.shows for step, after in pairwise(block.steps) if after.shows in step.questions}
    for name in (name for name in probes if name not in shown):
        message = f'need shows = "{name}" in the step after the one that asks it.'
        yield Problem(f"blocks[{block.name}].steps", message)
    for trial in (trial for trial in trials if not trial.probing):
        yield Problem(f"{trial.where}.probing", f"is missing, and '{probes[0]}' chooses a test.")


def step_problems(study: Study, block: Block) -> Problems:
    where, questions = f"blocks[{block.name}]", {each.id: each for each in study.questions}
    if block.questions != tuple(name for step in block.steps for name in step.questions):
        yield Problem(f"{where}.questions", "belong in the block's steps. Remove this line.")
    if block.gives_view and all(step.view or not step.stimuli for step in block.steps):
        yield Problem(f"{where}.view", "is shown in no step. Leave `view` out of one of them.")
    for number, step in enumerate(block.steps, 1):
        key = f"{where}.steps[{number}]"
        if step.view:
            yield from view_problems(study, block, f"{key}.view", step.view)
        if isinstance(step.text, dict):
            yield from unknown(f"{key}.text", "arm", step.text, study.arm_names)
        if step.shows:
            before = block.steps[number - 2].questions if number > 1 else ()
            probes = [q.id for q in study.questions if q.chooses_situation and q.id in before]
            yield from unknown(
                f"{key}.shows", "probe in the step before called", [step.shows], probes
            )
            if step.stimuli:
                yield Problem(f"{key}.stimuli", "give way to the test. Remove this line.")
        if step.stimuli:
            continue
        if step.view:
            yield Problem(f"{key}.view", "needs stimuli to show. Remove this line.")
        if not (step.text or step.questions or step.shows):
            yield Problem(key, "is empty. Give it `text` or `questions`.")
        for question in (questions[name] for name in step.questions if name in questions):
            if question.picks_stimulus or question.marks_point or question.each:
                yield Problem(
                    f"{key}.stimuli", f"are needed for '{question.id}'. Remove this line."
                )
