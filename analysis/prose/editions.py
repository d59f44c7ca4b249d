"""What the report says of a study that is analysed by an earlier edition of the rules."""

from rightreason.analysis.prose.grammar import listed
from rightreason.study.spec.analysis import Analysis

FIRST_EDITION = (
    "an undecided answer counts as wrong",
    "a pooled level weights its conditions by their answers",
    "a change keeps people who answered on one occasion only",
    "a contrast of confidence includes undecided answers",
    "a contrast that names no block pools all blocks",
    "a confounded contrast is still tested",
)
"""Each rule that `Analysis.first_edition` turns back."""


def describe_edition(plan: Analysis) -> str:
    if not plan.first_edition:
        return ""
    return f"The analysis follows the first edition of the rules, in which {listed(FIRST_EDITION)}."
