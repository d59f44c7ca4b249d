"""Scales: the mean of a grid's rows, some of them reversed, or a sum of options' weights."""

from collections.abc import Mapping

import pandas as pd

from rightreason.analysis.prose.grammar import counted, listed, quoted, tensed
from rightreason.analysis.prose.naming import called, measure_called, without_file
from rightreason.study.questions.labelled import Labelled
from rightreason.study.spec.scales import MeanScale
from rightreason.study.spec.study import Study

SITTING = ["participant", "step", "about"]
"""What names one filling-in of a grid."""


def rows_of(study: Study, scale: MeanScale, arm: str | None = None) -> tuple[str, ...]:
    """The grid's rows that belong to the scale. None do in a version without the grid."""
    grids = [q.in_arm(arm) if arm else q for q in study.questions if q.id == scale.question]
    rows = (row.value for grid in grids for row in getattr(grid, "rows", ()))
    return tuple(row for row in rows if row in scale.rows or not scale.rows)


def forms_of(study: Study, scale: MeanScale) -> dict[tuple[str, ...], list[str]]:
    """Each set of the scale's rows that an arm is asked, and those arms."""
    forms: dict[tuple[str, ...], list[str]] = {}
    for arm in study.arm_names:
        forms.setdefault(rows_of(study, scale, arm), []).append(arm)
    return forms


def weights_of(study: Study, scale: MeanScale) -> dict[str, dict[str, float]]:
    """By the names that trials have in the answers."""
    weighted = filter(scale.weights_in, study.trials)
    return {name: scale.weights_in(trial) for trial in weighted for name in trial.ids}


def sum_of_ends(study: Study, scale: MeanScale) -> int:
    """A reversed answer is this, less the number that was given."""
    numbers = _rated(study)[scale.question].numbers
    return numbers[0] + numbers[-1]


def as_labelled(rows: pd.DataFrame, studies: Mapping[str, Study]) -> pd.Series:
    """Each answer's number. On labels that count from 0, the stored first point is 0."""
    number = rows["number"]
    for version, study in studies.items():
        for name, question in _rated(study).items():
            if shift := question.numbers[0] - question.points[0]:
                asked = (rows["version"] == version) & (rows["question"] == name)
                number = number.mask(asked, number + shift)
    return number


def _rated(study: Study) -> dict[str, Labelled]:
    return {each.id: each for each in study.questions if isinstance(each, Labelled)}


def describe_scale(study: Study, scale: MeanScale, *, past: bool = False) -> str:
    name, question = (measure_called(study, each) for each in (scale.name, scale.question))
    if scale.weights:
        return tensed(f"The scale {name} <adds/added> up, {_weights(scale, question)}", past)
    rows, forms = listed(list(map(quoted, rows_of(study, scale)))), forms_of(study, scale)
    by_arm = (
        f" It <has/had> {listed(list(map(quoted, asked))) if asked else 'none'} in "
        f"{called(study, 'arm', arms)}."
        for asked, arms in forms.items()
        if len(forms) > 1
    )
    turned = f", with {listed(list(map(quoted, scale.reverse)))} reversed" if scale.reverse else ""
    mean = f"The scale {name} <is/was> the mean of the items {rows} of {question}{turned}."
    return tensed(mean + "".join(by_arm), past)


def _weights(scale: MeanScale, question: str) -> str:
    trials = (
        f"in {quoted(without_file(trial))}, "
        + listed([f"{weight:g} for {quoted(option)}" for option, weight in weights.items()])
        for trial, weights in scale.weights.items()
        if weights
    )
    ticks = counted(scale.max_ticks or 0, "tick")
    most = f", and so <does/did> an answer of over {ticks}" if scale.max_ticks else ""
    return (
        f"over a block, the weights of what was chosen in {question}: {'; '.join(trials)}. "
        f"Anything else <adds/added> 0{most}."
    )


def scale_items(
    answers: pd.DataFrame, studies: Mapping[str, Study], scale: MeanScale
) -> pd.DataFrame:
    """The answers to a scale's rows, each turned the right way on its own version's points."""
    asked = answers[(answers["question"] == scale.question) & answers["number"].notna()]
    parts = [asked.iloc[:0]]
    for version, study in studies.items():
        if wanted := rows_of(study, scale):
            rows = asked[(asked["version"] == version) & asked["part"].isin(wanted)]
            ends = sum_of_ends(study, scale)
            turned = rows["number"].mask(rows["part"].isin(scale.reverse), ends - rows["number"])
            parts.append(rows.assign(number=turned))
    return pd.concat(parts)


def scale_scores(
    answers: pd.DataFrame, studies: Mapping[str, Study], scale: MeanScale, people: pd.DataFrame
) -> pd.DataFrame:
    """A row for each filling-in of the grid, or each block's sum, with the score as `number`."""
    if scale.weights:
        # A sum over part of a block would look like a low score.
        finished = people.loc[people["status"] == "completed", "participant"]
        return _sums(answers[answers["participant"].isin(finished)], studies, scale)
    items = scale_items(answers, studies, scale)
    means = items.groupby(SITTING, dropna=False)["number"].transform("mean")
    return items.assign(number=means).drop_duplicates(SITTING)


def _sums(answers: pd.DataFrame, studies: Mapping[str, Study], scale: MeanScale) -> pd.DataFrame:
    """A sum belongs to no trial, and has a view or a level only if all its trials share one."""
    weights = {k: v for study in studies.values() for k, v in weights_of(study, scale).items()}
    put = (answers["question"] == scale.question) & (answers["status"] != "not_asked")
    rows = answers[put & answers["trial"].isin(weights)]
    chosen = zip(rows["trial"], rows["value"], strict=True)
    added = pd.Series([weights[t].get(value, 0.0) for t, value in chosen], rows.index, float)
    if scale.max_ticks:
        ticks = rows.groupby(["participant", "step"])["value"].transform("size")
        added = added.where(ticks <= scale.max_ticks, 0.0)
    blocks = rows.assign(number=added).groupby(["participant", "block"])
    shared = {
        column: rows[column].where(blocks[column].transform("nunique", dropna=False) == 1)
        for column in rows
        if column == "view" or column.startswith("factor_")
    }
    nowhere = pd.Series(False, rows.index)
    shared |= {column: rows[column].where(nowhere) for column in ("trial", "pair", "position")}
    # Rounding keeps equal sums tied, whatever the order of adding.
    sums = rows.assign(number=blocks["number"].transform("sum").round(9), **shared)
    return sums.drop_duplicates(["participant", "block"])


def with_scale_means(
    people: pd.DataFrame, answers: pd.DataFrame, studies: Mapping[str, Study], today: Study
) -> pd.DataFrame:
    """A column for each scale: the person's mean over the times that they filled it in."""
    for scale in today.scales:
        scores = scale_scores(answers, studies, scale, people)
        means = scores[~scores["practice"]].groupby("participant")["number"].mean()
        people = people.assign(**{scale.name: people["participant"].map(means).astype(float)})
    return people
