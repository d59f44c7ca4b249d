"""Scales: the mean of a grid's rows, some of them reversed."""

from collections.abc import Mapping

import pandas as pd

from rightreason.analysis.prose.grammar import listed, quoted
from rightreason.study.questions.labelled import Labelled
from rightreason.study.spec.scales import MeanScale
from rightreason.study.spec.study import Study

SITTING = ["participant", "step", "about"]
"""What names one filling-in of a grid."""


def rows_of(study: Study, scale: MeanScale) -> tuple[str, ...]:
    """The grid's rows that belong to the scale. None do in a version without the grid."""
    grids = [question for question in study.questions if question.id == scale.question]
    rows = (row.value for grid in grids for row in getattr(grid, "rows", ()))
    return tuple(row for row in rows if row in scale.rows or not scale.rows)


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


def describe_scale(study: Study, scale: MeanScale) -> str:
    rows = listed(list(map(quoted, rows_of(study, scale))))
    turned = f", with {listed(list(map(quoted, scale.reverse)))} reversed" if scale.reverse else ""
    name, grid = quoted(scale.name), quoted(scale.question)
    return f"The scale {name} is the mean of the rows {rows} of {grid}{turned}."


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
    answers: pd.DataFrame, studies: Mapping[str, Study], scale: MeanScale
) -> pd.DataFrame:
    """A row for each time that the grid was filled in, with the mean of its rows as `number`."""
    items = scale_items(answers, studies, scale)
    means = items.groupby(SITTING, dropna=False)["number"].transform("mean")
    return items.assign(number=means).drop_duplicates(SITTING)


def with_scale_means(
    people: pd.DataFrame, answers: pd.DataFrame, studies: Mapping[str, Study], today: Study
) -> pd.DataFrame:
    """A column for each scale: the person's mean over the times that they filled it in."""
    for scale in today.scales:
        scores = scale_scores(answers, studies, scale)
        means = scores[~scores["practice"]].groupby("participant")["number"].mean()
        people = people.assign(**{scale.name: people["participant"].map(means).astype(float)})
    return people
