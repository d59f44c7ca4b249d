"""Which answers a planned contrast compares, and what counts as an item."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rightreason.analysis.inference.comparison import Comparison
from rightreason.analysis.inference.term import Detection, Term
from rightreason.study.spec.analysis import CRITERION, D_PRIME, Analysis, Contrast, Level, pools
from rightreason.study.spec.study import Study

EVERYONE, _AND = "all", " + "
TRIAL, PAIR, AGENT, GROUP = "trial", "agent pair", "agent", "agent group"
ITEM = "item"
"""What a mixture of those is called."""
THESE_AGENTS, THESE_TRIALS = "for these agents alone", "for these trials alone"
_DETECTION: dict[str, Detection] = {D_PRIME: "sensitivity", CRITERION: "criterion"}


def factor_column(factor: str) -> str:
    """A study's own factors get a prefix, so that no name can hide another column."""
    return factor if factor in ("arm", "block", "view") else f"factor_{factor}"


def labels(levels: tuple[Level, ...]) -> tuple[str, ...]:
    """What each level is called in results. No name in a study holds a space."""
    return tuple(_AND.join(pool) for pool in pools(levels))


def cell_name(level: str, by: str | None = None) -> str:
    """Where two pools of one factor cross, the cell is what they share."""
    first, second = level.split(_AND), (by or "").split(_AND)
    shared = [name for name in first if name in second and len(first) > 1]
    return _AND.join(shared) or ", ".join(filter(None, (level, by)))


def second_factor(contrast: Contrast) -> tuple[str, tuple[Level, ...]] | None:
    """The factor and levels across which the contrast's difference is itself compared."""
    if contrast.interaction:
        return contrast.interaction.factor or contrast.factor, contrast.interaction.levels
    if contrast.baseline and contrast.block and contrast.levels:
        return "block", (contrast.block, contrast.baseline)
    return None


def first_factor(contrast: Contrast) -> tuple[str, tuple[Level, ...]]:
    """A change with no levels to compare is a difference between its two blocks."""
    if contrast.baseline and contrast.block and not contrast.levels:
        return "block", (contrast.block, contrast.baseline)
    return contrast.factor, contrast.levels


def against_chance(contrast: Contrast) -> bool:
    return contrast.kind == "overall" and not (contrast.gap or contrast.baseline)


def scores_a_guess(analysis: Analysis, contrast: Contrast) -> bool:
    """Whether an undecided answer scores chance. Against chance, nothing else is fair."""
    fair = against_chance(contrast) and not analysis.first_edition
    return analysis.undecided_scores_chance or fair


def is_confidence(study: Study, contrast: Contrast) -> bool:
    """Whether the outcome is the confidence in a judgement, which only a choice can have."""
    asked = [question.id for question in study.with_role("confidence")]
    judged = bool(study.with_role("judgement"))
    return contrast.outcome in asked and judged and not study.analysis.first_edition


def _labelled(rows: pd.DataFrame, factor: str, levels: tuple[Level, ...]) -> pd.Categorical:
    """Each row's level, which is missing where it has none of these."""
    given = rows[factor_column(factor)]
    codes = np.full(len(rows), -1)
    for at, pool in enumerate(pools(levels)):
        codes[given.isin(pool)] = at
    return pd.Categorical.from_codes(codes, labels(levels))


def select(rows: pd.DataFrame, contrast: Contrast) -> pd.DataFrame:
    """The rows that a contrast compares, with their `level`, their `part` and any `by`."""
    if contrast.block:
        rows = rows[rows["block"].isin({contrast.block, contrast.baseline} - {None})]
    if contrast.arm:
        rows = rows[rows["arm"] == contrast.arm]
    factor, levels = first_factor(contrast)
    everyone = pd.Categorical.from_codes(np.zeros(len(rows), dtype=int), [EVERYONE])
    columns = {"level": _labelled(rows, factor, levels) if levels else everyone}
    if second := second_factor(contrast):
        columns["by"] = _labelled(rows, *second)
    rows = rows.assign(**columns).dropna(subset=list(columns))
    parts = part_columns(contrast, rows)
    return rows.assign(part=rows.groupby(parts, dropna=False).ngroup() if parts else 0)


def part_columns(contrast: Contrast, columns: Iterable[str]) -> list[str]:
    """The columns whose combinations weigh equally within a level.

    Arms differ in size, and the cells of a study's own factors in their numbers of trials.
    """
    if not first_factor(contrast)[1]:
        return []
    factors = filter(None, (first_factor(contrast), second_factor(contrast)))
    compared = [factor_column(factor) for factor, _ in factors]
    named = [name for name in columns if name.startswith(factor_column(""))]
    return list(dict.fromkeys(["arm", *compared, *(named if set(named) & set(compared) else ())]))


def agents_noun(rows: pd.DataFrame) -> str:
    """Where trials show one stimulus, `pair` names a single agent."""
    if "stimuli" in rows and len(rows):
        nouns = {{1: AGENT, 2: PAIR}.get(size, GROUP) for size in rows["stimuli"].dropna().unique()}
        return nouns.pop() if len(nouns) == 1 else ITEM
    return AGENT if "right" in rows and rows["right"].isna().all() else PAIR


def items(rows: pd.DataFrame, over: str) -> tuple[pd.Series, str]:
    """Each row's item, and what it is called: the agent pair if there are several."""
    if over == "people":
        return pd.Series(0, index=rows.index), TRIAL
    if over == "trials" or rows["pair"].isna().all():
        return rows["trial"], TRIAL
    # A trial outside any pair stands alone. No pair's name can start with a space.
    groups, noun = rows["pair"], agents_noun(rows)
    if groups.isna().any():
        groups = groups.astype("str").fillna(" " + rows["trial"].astype("str"))
        noun = ITEM
    return (groups, noun) if groups.nunique() > 1 else (rows["trial"], TRIAL)


def term_of(contrast: Contrast, against: float = 0.0, *, detection: bool = True) -> Term:
    """What the contrast asks. A question that is called "d_prime" is no measure of `detection`."""
    second = second_factor(contrast)
    x: Any = next(
        (name for name in ("covariate", "moderator", "trend") if getattr(contrast, name)), None
    )
    return Term(
        levels=labels(first_factor(contrast)[1]) or (EVERYONE,),
        against=against,
        by=labels(second[1]) if second else (),
        x=x,
        detection=_DETECTION.get(contrast.outcome) if detection else None,
        change=bool(contrast.baseline),
    )


def comparison(
    rows: pd.DataFrame, contrast: Contrast, over: str | None = None, against: float = 0.0
) -> Comparison:
    """The test of rows that `select` gave, with any `x` and `signal` that the contrast needs."""
    over = over or contrast.over
    item, noun = items(rows, over)
    term = term_of(contrast, against, detection="signal" in rows)
    first_edition = bool(np.any(rows.get("first_edition", False)))
    term = replace(term, scores=over == "people", first_edition=first_edition)
    return Comparison.of(rows.assign(item=item), term, noun)
