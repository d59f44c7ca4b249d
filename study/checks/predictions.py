"""Whether the questions in a trial's `predict` can take their keys from play."""

from rightreason.study.checks.problem import Problem, Problems
from rightreason.study.questions.base import Question
from rightreason.study.questions.pick import SAME, Pick
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import NO, YES, Trial


def prediction_problems(study: Study) -> Problems:
    for trial in study.trials:
        key = f"trials[{trial.id}]"
        is_timed = trial.predict and trial.agent
        if trial.horizon != Trial.model_fields["horizon"].default and not is_timed:
            yield Problem(f"{key}.horizon", "needs `predict` and a single `agent`. Remove it.")
        if not trial.predict:
            continue
        if trial.stimuli:
            yield Problem(f"{key}.predict", "needs agents. For files of your own, give `keys`.")
            continue
        for part in ("edits", "moments") if trial.agent else ():
            if getattr(trial, part):
                yield Problem(f"{key}.{part}", "`predict` chooses the moments. Remove one of them.")
        for question in (q for q in study.questions if q.id in trial.predict):
            if fault := _fault(study, trial, trial.worded(question)):
                yield Problem(f"{key}.predict.{question.id}", fault)


def _fault(study: Study, trial: Trial, question: Question) -> str | None:
    what, values = trial.predict[question.id], study.offered(trial)[question.id]
    if question.id in trial.keys or question.correct is not None:
        return "already has a key, under `keys` or as `correct`. Remove one of the two."
    if trial.pair:
        if what == "action":
            return "the next action needs a single `agent`. Of a pair, ask for score or survival."
        if not isinstance(question, Pick):
            return "compares agents, so the question must be a `pick`."
        is_null = any(pair.null for pair in study.pairs if pair.name == trial.pair)
        return f"a null pair needs the option '{SAME}'." if is_null and SAME not in values else None
    if question.kind != "single":
        return "is about one agent, so the question must be a `single`."
    if what != "action" and sorted(values) != [NO, YES]:
        return f"needs options with the values '{YES}' and '{NO}', and no others but 'unsure'."
    if len({value.casefold() for value in values}) < max(len(values), 2):
        return "needs at least two different actions as its options."
    return None
