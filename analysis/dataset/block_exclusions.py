"""The sums by which a rule leaves a person's answers out of one block."""

import pandas as pd

from rightreason.study.spec.fielding import TRIAL_MEASURES
from rightreason.study.spec.study import Study


def block_totals(
    study: Study, trials: pd.DataFrame, answers: pd.DataFrame, mapped: pd.Series
) -> dict[str, pd.Series]:
    """By participant. The `mapped` have no sum if their map left out one of its terms."""
    questions = {question.id for question in study.questions if question.numeric}

    def values(name: str, block: str) -> pd.Series:
        rows, column = answers[answers["question"] == name], "number"
        if name in TRIAL_MEASURES and name not in questions:
            rows, column = trials[trials["block"] == block], name
        return rows[column].astype(float).set_axis(rows["participant"].astype("str")).dropna()

    sums = {}
    for block, rule in study.exclusions.blocks.items():
        terms = [values(name, block) for name in rule.sum_of]
        totals = pd.concat(terms).groupby(level=0).sum()
        if not all(term.index.isin(mapped).any() for term in terms):
            totals = totals[~totals.index.isin(mapped)]
        # Shares such as 0.1 + 0.7 must reach 0.8.
        sums[block] = totals.round(9)
    return sums
