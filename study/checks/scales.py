"""Problems with scales, and with the rules that leave a block out."""

from rightreason.study.problem import Problem, Problems, repeated, unknown
from rightreason.study.questions.grid import Grid
from rightreason.study.spec.fielding import TRIAL_MEASURES
from rightreason.study.spec.scales import MeanScale
from rightreason.study.spec.study import Study


def scale_problems(study: Study) -> Problems:
    yield from repeated("scales", (scale.name for scale in study.scales))
    grids = {question.id: question for question in study.questions if isinstance(question, Grid)}
    for grid in grids.values():
        yield from _rows_by_arm(study, grid)
    for scale in study.scales:
        key = f"scales[{scale.name}]"
        if scale.name != scale.question and any(q.id == scale.name for q in study.questions):
            yield Problem(f"{key}.name", "is another question's id. Give the scale its own.")
        if scale.weights:
            yield from _weights(study, scale, key)
            continue
        if scale.max_ticks:
            yield Problem(f"{key}.max_ticks", "needs `weights`. Add them, or remove this line.")
        yield from unknown(f"{key}.question", "grid", [scale.question], grids)
        if scale.question in grids and (rows := [r.value for r in grids[scale.question].rows]):
            yield from unknown(f"{key}.rows", "row", scale.rows, rows)
            yield from unknown(f"{key}.reverse", "row", scale.reverse, scale.rows or rows)
        yield from repeated(f"{key}.rows", scale.rows)
        yield from repeated(f"{key}.reverse", scale.reverse)
    yield from _block_rules(study)


def _rows_by_arm(study: Study, grid: Grid) -> Problems:
    key = f"questions[{grid.id}].rows"
    yield from unknown(key, "arm", [arm for row in grid.rows for arm in row.arms], study.arm_names)
    for arm in filter(grid.is_for, study.arm_names if grid.rows else ()):
        if not grid.in_arm(arm).rows:
            yield Problem(key, f"has none for the arm '{arm}'. Add one, or set the grid's `arms`.")


def _weights(study: Study, scale: MeanScale, key: str) -> Problems:
    choices = {q.id: q for q in study.questions if q.summary == "counts" and not q.each}
    yield from unknown(f"{key}.question", "choice without `each` called", [scale.question], choices)
    for setting in ("rows", "reverse"):
        if getattr(scale, setting):
            yield Problem(f"{key}.{setting}", "cannot stand beside `weights`. Remove this line.")
    if any(each.trend and each.outcome == scale.name for each in study.analysis.contrasts):
        yield Problem(key, "is one sum for a block, so no contrast can test its `trend`.")
    if not (question := choices.get(scale.question)):
        return
    blocks = (block for block in study.blocks if question.id in block.questions)
    trials = {trial.id: trial for block in blocks for trial in study.trials_in(block)}
    names = {*trials, *filter(None, (trial.group for trial in trials.values()))}
    yield from unknown(f"{key}.weights", "trial that asks it called", scale.weights, sorted(names))
    for trial in trials.values():
        name, weights = (
            trial.id if trial.id in scale.weights else trial.group,
            scale.weights_in(trial),
        )
        # The roles of agents are settled only by `render`.
        if not (question.picks_stimulus and trial.is_filmed):
            values = [option.value for option in getattr(trial.worded(question), "options", ())]
            values += trial.roles if question.picks_stimulus else []
            yield from unknown(f"{key}.weights.{name}", "option", weights, values)


def _block_rules(study: Study) -> Problems:
    rules = study.exclusions.blocks
    yield from unknown("exclusions.blocks", "block", rules, [each.name for each in study.blocks])
    numbers = [*TRIAL_MEASURES, *(question.id for question in study.questions if question.numeric)]
    for block, rule in rules.items():
        key = f"exclusions.blocks.{block}.sum_of"
        yield from unknown(key, "measure or number", rule.sum_of, numbers)
        yield from repeated(key, rule.sum_of)
