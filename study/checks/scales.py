"""Problems with scales."""

from rightreason.study.problem import Problem, Problems, repeated, unknown
from rightreason.study.questions.grid import Grid
from rightreason.study.spec.study import Study


def scale_problems(study: Study) -> Problems:
    yield from repeated("scales", (scale.name for scale in study.scales))
    grids = {question.id: question for question in study.questions if isinstance(question, Grid)}
    for scale in study.scales:
        key = f"scales[{scale.name}]"
        if scale.name != scale.question and any(q.id == scale.name for q in study.questions):
            yield Problem(f"{key}.name", "is another question's id. Give the scale its own.")
        yield from unknown(f"{key}.question", "grid", [scale.question], grids)
        if scale.question in grids and (rows := [r.value for r in grids[scale.question].rows]):
            yield from unknown(f"{key}.rows", "row", scale.rows, rows)
            yield from unknown(f"{key}.reverse", "row", scale.reverse, scale.rows or rows)
        yield from repeated(f"{key}.rows", scale.rows)
        yield from repeated(f"{key}.reverse", scale.reverse)
