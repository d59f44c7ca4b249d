"""Problems with questions that are answered by playing a level."""

from rightreason.study.problem import Problem, Problems
from rightreason.study.questions.route import Route
from rightreason.study.spec.study import Study

OWN_LEVEL = "Or give the question an `environment` or an `agent`."


def route_problems(study: Study) -> Problems:
    for question in (each for each in study.questions if isinstance(each, Route)):
        name = question.id
        for trial in (t for t in study.trials if name in t.keys and name not in t.found):
            yield Problem(f"{trial.where}.keys.{name}", "is found by `render`. Remove it.")
        if question.is_tutorial:
            continue
        alone = [page.questions for page in study.pages] + [block.after for block in study.blocks]
        if any(name in names for names in alone):
            yield Problem(f"questions[{name}]", f"has no level. Ask it in a trial. {OWN_LEVEL}")
        for block in (block for block in study.blocks if name in block.questions):
            for trial in (each for each in study.trials_in(block) if each.demonstration != name):
                message = f'should be "{name}", to give that question a level. {OWN_LEVEL}'
                yield Problem(f"{trial.where}.demonstration", message)
