"""Whose answers a rule leaves out of one block."""

import pandas as pd

from rightreason.study.spec.fielding import TRIAL_MEASURES
from rightreason.study.spec.study import Study


def left_out_by_block(
    study: Study, trials: pd.DataFrame, answers: pd.DataFrame
) -> dict[str, pd.Index]:
    """The participants who break each block's rule. A missing measure breaks none."""
    questions = {question.id for question in study.questions if question.numeric}

    def values(name: str, block: str) -> pd.Series:
        rows, column = answers[answers["question"] == name], "number"
        if name in TRIAL_MEASURES and name not in questions:
            rows, column = trials[trials["block"] == block], name
        return rows[column].astype(float).set_axis(rows["participant"].astype("str")).dropna()

    broken = {}
    for block, rule in study.exclusions.blocks.items():
        totals = pd.concat(values(name, block) for name in rule.sum_of).groupby(level=0).sum()
        # Shares such as 0.1 + 0.7 must reach 0.8.
        broken[block] = totals.index[totals.round(9) < rule.at_least]
    return broken
