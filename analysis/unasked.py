"""Rows for the questions on pages that a person passed by, of which nothing is stored."""

import pandas as pd

from rightreason.analysis.dataset import Dataset


def with_unasked(data: Dataset) -> pd.DataFrame:
    """The answers, and a row for each question outside trials that a finisher was never shown."""
    finished, key = (
        data.participants[data.participants["status"] == "completed"],
        ["participant", "block", "question"],
    )
    due = pd.DataFrame(
        [
            (version, block, practice, question)
            for version, study in data.studies.items()
            for block, practice, questions in (
                *((None, False, page.questions) for page in study.pages),
                *((each.name, each.practice, each.after) for each in study.blocks),
            )
            for question in questions
        ],
        columns=["version", "block", "practice", "question"],
    ).astype({"version": "str", "block": "str", "question": "str"})
    due = finished[["participant", "version", "arm"]].merge(due).drop_duplicates(key)
    seen = data.answers.loc[data.answers["trial"].isna(), key].drop_duplicates().astype("str")
    unseen = due.merge(seen, how="left", indicator=True).query("_merge == 'left_only'")
    if unseen.empty:
        return data.answers
    unseen = unseen.drop(columns="_merge").assign(status="not_asked", null_trial=False)
    types = data.answers.dtypes.map(lambda kind: "category" if kind == "category" else kind)
    return pd.concat([data.answers, unseen], ignore_index=True).astype(types)
