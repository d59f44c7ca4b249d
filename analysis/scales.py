"""Scales: the mean of a grid's rows, some of them reversed."""

import pandas as pd

from rightreason.analysis.dataset import Dataset
from rightreason.study.spec.scales import MeanScale
from rightreason.study.spec.study import Study

SITTING = ["participant", "step", "about"]
"""What names one filling-in of a grid."""


def rows_of(study: Study, scale: MeanScale) -> tuple[str, ...]:
    """The grid's rows that belong to the scale. None do in a version without the grid."""
    grids = [question for question in study.questions if question.id == scale.question]
    rows = (row.value for grid in grids for row in getattr(grid, "rows", ()))
    return tuple(row for row in rows if row in scale.rows or not scale.rows)


def scale_items(data: Dataset, scale: MeanScale) -> pd.DataFrame:
    """The answers to a scale's rows, each turned the right way on its own version's points."""
    asked = data.answers[
        (data.answers["question"] == scale.question) & data.answers["number"].notna()
    ]
    parts = [asked.iloc[:0]]
    for version, study in data.studies.items():
        if wanted := rows_of(study, scale):
            rows = asked[(asked["version"] == version) & asked["part"].isin(wanted)]
            ends = len(getattr(study.question(scale.question), "labels", ())) + 1
            turned = rows["number"].mask(rows["part"].isin(scale.reverse), ends - rows["number"])
            parts.append(rows.assign(number=turned))
    return pd.concat(parts)


def scale_scores(data: Dataset, scale: MeanScale) -> pd.DataFrame:
    """A row for each time that the grid was filled in, with the mean of its rows as `number`."""
    items = scale_items(data, scale)
    means = items.groupby(SITTING, dropna=False)["number"].transform("mean")
    return items.assign(number=means).drop_duplicates(SITTING)
