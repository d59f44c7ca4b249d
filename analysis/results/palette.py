"""Each condition's label and colour, which are the same in every figure and table."""

from collections.abc import Mapping

from rightreason.analysis.report.figures import COLOURS, MUTED
from rightreason.analysis.results.descriptives import varied_factors
from rightreason.study.outcomes import factor_levels
from rightreason.study.spec.study import Study


def arm_colours(study: Study) -> dict[str, str]:
    return {arm: COLOURS[at % len(COLOURS)] for at, arm in enumerate(study.arm_names)}


def levels_in(study: Study, condition: str) -> dict[str, str]:
    """Each factor's level in one of the names that `conditions` gives."""
    names, levels = condition.split(", "), {}
    for factor, known in varied_factors(study).items():
        if names and names[0] in known:
            levels[factor] = names.pop(0)
    return levels


def label_of(study: Study, levels: Mapping[str, str]) -> str:
    return ", ".join(study.paper.label(*each) for each in levels.items()) or "all"


def colour_of(study: Study, levels: Mapping[str, str]) -> str:
    """The arm's. In a study of one arm, the levels of the primary test take the colours."""
    if len(study.arms) > 1:
        return arm_colours(study).get(levels.get("arm", ""), MUTED)
    factor = study.analysis.primary.factor if study.analysis.primary else "block"
    known, level = factor_levels(study).get(factor, []), levels.get(factor)
    return COLOURS[known.index(level) % len(COLOURS)] if level in known else MUTED
