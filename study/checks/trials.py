"""Problems with trials that can be seen without any agent."""

from rightreason.study.checks.flow import level_problems
from rightreason.study.checks.problem import Problem, Problems, repeated, unknown
from rightreason.study.questions.base import Choice
from rightreason.study.questions.pick import SAME, Pick
from rightreason.study.spec.flow import Block
from rightreason.study.spec.stimuli import PLAIN
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import OUTCOMES, Trial

MOST_TRIALS = 2_000


def trial_problems(study: Study) -> Problems:
    if (total := sum(trial.count for trial in study.trials)) > MOST_TRIALS:
        yield Problem("trials", f"number {total} in all. The limit is {MOST_TRIALS}.")
        return
    names = (name for trial in study.trials for name in {trial.id, *trial.ids})
    yield from repeated("trials", names)
    views = study.views_by_trial()
    for trial in study.trials:
        yield from _trial(study, trial, [v for v in views.get(trial.id, ()) if v in study.views])
    for block in study.blocks:
        yield from _fit(study, block)


def _trial(study: Study, trial: Trial, views: list[str]) -> Problems:
    key = f"trials[{trial.id}]"
    yield from level_problems(study, f"{key}.levels", trial.levels)
    if bool(trial.agent) == bool(trial.stimuli or trial.pair):
        yield Problem(key, "give one of `pair`, `agent` and `stimuli`.")
        return
    if trial.stimuli:
        form, allowed = "your own files", {"key", "null"}
        yield from _own_files(study, trial, views)
    elif trial.edits:
        form, allowed = "edits", {"count", "edits", "donor"}
        if trial.pair:
            yield Problem(f"{key}.edits", "need a single `agent`, not a `pair`.")
    elif trial.agent:
        form, allowed = "one agent", {"key", "count", "moments", "donor"}
    else:
        form, allowed = "an agent pair, whose key is measured", {"count", "moments", "donor"}
        yield from unknown(f"{key}.pair", "pair", [trial.pair], [p.name for p in study.pairs])
    optional = {"key", "null", "count", "moments", "edits", "donor"}
    for part in sorted(optional - allowed):
        if getattr(trial, part) != Trial.model_fields[part].default:
            yield Problem(f"{key}.{part}", f"does not apply to a trial with {form}. Remove it.")
    if trial.moments and "moments" in allowed:
        if len(trial.moments) != trial.size:
            yield Problem(f"{key}.moments", f"needs one moment for each agent: {trial.size}.")
        if trial.count > 1:
            yield Problem(f"{key}.count", "chosen `moments` make one trial. Remove one of the two.")
    if not trial.stimuli:
        for name in views:
            if name != PLAIN and not (study.views[name].method or study.views[name].arrays):
                yield Problem(f"views.{name}", "shows agents, so it needs a `method` or `arrays`.")


def _own_files(study: Study, trial: Trial, views: list[str]) -> Problems:
    key, roles = f"trials[{trial.id}]", [stimulus.role for stimulus in trial.stimuli]
    if len(set(roles)) < len(roles):
        yield Problem(f"{key}.stimuli", "give each of the two its own `role`.")
    for number, stimulus in enumerate(trial.stimuli, 1):
        where = f"{key}.stimuli[{number}].views"
        yield from unknown(where, "view", stimulus.views, [v for v in study.views if v != PLAIN])
        for name in views:
            if name != PLAIN and name not in stimulus.views:
                yield Problem(where, f"has no file for the view '{name}', in which it is shown.")
    if trial.null and (trial.key or trial.size == 1):
        yield Problem(f"{key}.null", "a null trial has two stimuli and no `key`.")


def _fit(study: Study, block: Block) -> Problems:
    """Whether the block's questions can be asked, and scored, in each of its trials."""
    asked = [question for question in study.questions if question.id in block.questions]
    null_pairs = {pair.name for pair in study.pairs if pair.null}
    for trial in study.trials_in(block):
        key, roles = f"trials[{trial.id}]", [stimulus.role for stimulus in trial.stimuli]
        for question in asked:
            if isinstance(question, Pick):
                if trial.size == 1:
                    yield Problem(key, f"has one stimulus, but '{question.id}' picks one of two.")
                for role in set(roles) & {SAME, *(option.value for option in question.options)}:
                    yield Problem(
                        f"{key}.stimuli", f"the role '{role}' is an answer too. Rename it."
                    )
            if question.role != "judgement" or not isinstance(question, Choice):
                continue
            if trial.edits:
                for value in OUTCOMES:
                    if value not in question.values:
                        message = f"needs an option with the value '{value}', for the edits' key."
                        yield Problem(f"questions[{question.id}].options", message)
            elif not trial.stimuli and trial.pair:
                if not isinstance(question, Pick):
                    yield Problem(key, f"compares two agents, so '{question.id}' must be a `pick`.")
            elif trial.key is not None:
                answers = roles if isinstance(question, Pick) else question.values
                what = "role" if isinstance(question, Pick) else f"option of '{question.id}' called"
                yield from unknown(f"{key}.key", what, [trial.key], answers)
            elif not (trial.null or block.practice):
                yield Problem(
                    f"{key}.key", f"is missing, and '{question.id}' is scored against it."
                )
            null = trial.null or (not trial.stimuli and trial.pair in null_pairs)
            if null and len(question.values) == 2 and isinstance(question, Pick):
                message = "null trials need a way not to choose. Add the value 'same'."
                yield Problem(f"questions[{question.id}].options", message)
