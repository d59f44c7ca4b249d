"""How people went through the pages: what they left unanswered, and how they used the player."""

from typing import get_args

import pandas as pd

from rightreason.analysis.dataset import Dataset
from rightreason.analysis.results.descriptives import conditions
from rightreason.db.fieldwork.submissions import USES
from rightreason.study.plan.answers import Status


def unanswered(data: Dataset) -> pd.DataFrame:
    answers = data.of(data.answers)
    gaps = answers.loc[answers["status"] != "answered", "question"].unique()
    put = answers[answers["question"].isin(gaps)]
    put = put.drop_duplicates(["participant", "step", "question", "about"])
    return pd.DataFrame(
        {"question": question, **{each: (group == each).sum() for each in get_args(Status)}}
        for question, group in put.groupby("question")["status"]
    )


def use(data: Dataset, trials: pd.DataFrame) -> pd.DataFrame:
    logged = [name for name in USES if name in trials]
    return pd.DataFrame(
        {"condition": name, **group[logged].astype(float).mean()}
        for name, group in (conditions(trials, data) if logged else ())
        if group[logged].notna().any(axis=None)
    )
