"""The planned tests. Every number in a sentence about one comes from the row made here."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from rightreason.analysis.dataset import Dataset, Who
from rightreason.analysis.inference import holm
from rightreason.analysis.inference.comparison import Comparison
from rightreason.analysis.outcomes import observations
from rightreason.analysis.prose import claims
from rightreason.analysis.prose.grammar import counted, listed, quoted
from rightreason.analysis.selection import (
    EVERYONE,
    THESE_AGENTS,
    THESE_TRIALS,
    TRIAL,
    against_chance,
    agents_noun,
    comparison,
    first_factor,
    second_factor,
)
from rightreason.study.checks.confounds import why_withheld
from rightreason.study.outcomes import built_in, margin_of
from rightreason.study.spec.analysis import DETECTION, SECONDS, YES_OR_NO, Contrast
from rightreason.study.spec.study import Study

Row = dict[str, Any]
RATIO = "ratio"
_EFFECTS = ("estimate", "low", "high", "equivalence_low", "equivalence_high", "null")


def run_contrast(
    data: Dataset, contrast: Contrast, who: Who = "included", over: str | None = None
) -> Row:
    return tested(data.study, contrast, observations(data, contrast, who), over)


def tested(
    study: Study,
    contrast: Contrast,
    rows: pd.DataFrame,
    over: str | None = None,
    outcome: str | None = None,
) -> Row:
    """The contrast's test of these observations, with the means that it compares."""
    alpha, margin = study.analysis.alpha, margin_of(study, contrast)
    outcome = outcome or built_in(study, contrast)
    binary = outcome in (*YES_OR_NO, *DETECTION) and not contrast.gap
    chance = chance_of(rows, contrast, over) if outcome not in DETECTION else None
    test = comparison(rows, contrast, over, against=chance or 0)
    result = test.estimate(
        rows["y"], binary=binary, alternative=contrast.alternative, level=1 - alpha
    )
    for reason, count in test.left_out.items():
        result = result.noting(f"Left out: {counted(count, 'answer')} ({reason}).")
    if result.p is not None and result.low is not None and result.high is not None:
        apart = not result.low <= result.null <= result.high
        if contrast.alternative == "two-sided" and apart != (result.p < alpha):
            result = result.noting("The interval and p disagree at the margin; p decides.")
    kept, cells = rows[test.kept], _cells(test, rows, contrast, outcome)
    row = {
        "name": contrast.name,
        "outcome": contrast.outcome,
        "kind": contrast.kind,
        "subject": claims.subject(study, contrast),
        "alternative": contrast.alternative,
        **_sides(contrast, cells, kept),
        **result.as_dict(),
        "chance": chance,
        "items": test.crossed.items if test.crossed else None,
        "item": test.noun if test.crossed else None,
        "where": _where(study, contrast, kept),
        "scope": _scope(kept, test.noun, test.crossed is not None),
        "unit": claims.unit_of(outcome),
        "derived": bool(
            second_factor(contrast) or contrast.trend or contrast.moderator or contrast.gap
        ),
        "weighted": test.crossed is not None and _weighting_shows(cells, outcome),
        "pooled": test.pooled,
        "adjusted": bool(contrast.covariate),
        "alpha": alpha,
        "margin": margin,
        "equivalence": contrast.equivalence,
        **dict.fromkeys(("equivalence_low", "equivalence_high", "equivalent")),
        "cells": cells,
    }
    if margin and result.low is not None:
        row |= test.equivalence(rows["y"], margin, alpha, binary=binary)
    if against_chance(contrast) and outcome not in DETECTION and len(rows) and not chance:
        row |= {"p": None, "note": "This kind of question has no level of chance."}
    if withheld := why_withheld(study, contrast):
        row["note"] = withheld
    return _in_seconds(row) if outcome == SECONDS else row


def chance_of(rows: pd.DataFrame, contrast: Contrast, over: str | None = None) -> float | None:
    """What guessing would give, weighted as the answers are, if the contrast is against that."""
    if not against_chance(contrast) or rows.empty or rows["chance"].isna().any():
        return None
    if rows["chance"].nunique() == 1:
        return float(rows["chance"].iloc[0])
    return float(comparison(rows, contrast, over).means(rows["chance"])[EVERYONE] or 0)


def _cells(
    test: Comparison, rows: pd.DataFrame, contrast: Contrast, outcome: str | None
) -> list[Row]:
    """Each condition's mean as the test weights it, and as a plain share or mean of its answers."""
    kept, cells = rows[test.kept], []
    plain = not (contrast.trend or contrast.moderator or outcome in DETECTION)
    for group, mean in test.means(rows["y"]).items():
        level, by = group if isinstance(group, tuple) else (group, None)
        subset = kept[(kept["level"] == level) & (kept["by"] == by if by else True)]
        cells.append(
            {
                "level": level,
                "by": by,
                "people": subset["participant"].nunique(),
                "answers": len(subset),
                "mean": math.nan if mean is None else mean,
                "unweighted": subset["y"].mean() if plain else math.nan,
            }
        )
    return cells


def _weighting_shows(cells: list[Row], outcome: str | None) -> bool:
    digits = 3 if claims.unit_of(outcome) == "share" else 2
    return any(abs(round(c["mean"], digits) - round(c["unweighted"], digits)) > 0 for c in cells)


def _sides(contrast: Contrast, cells: list[Row], kept: pd.DataFrame) -> Row:
    """The subject's value on each side. With two factors, that is a difference of two cells."""
    column = "by" if contrast.interaction else "level"
    names, values = claims.sides(contrast) or (EVERYONE,), []
    for name in names:
        means = [cell["mean"] for cell in cells if cell[column] == name]
        values.append(means[0] - sum(means[1:]))
    row: Row = {"sides": dict(zip(names, values, strict=True))}
    for at, side in enumerate("ab"):
        known = at < len(names) <= 2
        row |= {
            side: names[at] if known else None,
            f"mean_{side}": values[at] if known else None,
            f"people_{side}": kept.loc[kept[column] == names[at], "participant"].nunique()
            if known
            else None,
        }
    return row


def _in_seconds(row: Row) -> Row:
    """Times are tested as logarithms: means come back as geometric ones, and effects as ratios."""

    def undone(values: Row, keys: Sequence[str]) -> Row:
        return values | {key: math.exp(values[key]) for key in keys if values[key] is not None}

    ranked = "superiority" in row["measure"]
    row = undone(row, ("mean_a", "mean_b", *(_EFFECTS[3:5] if ranked else _EFFECTS)))
    return row | {
        "measure": row["measure"] if ranked else RATIO,
        "sides": undone(row["sides"], list(row["sides"])),
        "cells": [undone(cell, ("mean", "unweighted")) for cell in row["cells"]],
    }


def _where(study: Study, contrast: Contrast, rows: pd.DataFrame) -> str:
    """Which blocks and arm the answers are from, and what was averaged without being compared."""
    compared = {
        factor for factor, _ in filter(None, (first_factor(contrast), second_factor(contrast)))
    }
    present = set(rows["block"].dropna().unique())
    blocks = [quoted(block.name) for block in study.blocks if block.name in present]
    parts = [f"in the arm {quoted(contrast.arm)}"] if contrast.arm else []
    if "block" not in compared and len(blocks) > 1:
        parts.append(f"with the blocks {listed(blocks)} pooled")
    elif "block" not in compared and blocks and sum(not b.practice for b in study.blocks) > 1:
        parts.append(f"in the block {blocks[0]}")
    parts += claims.adjustment(study, contrast)
    roles = sorted(rows["about"].dropna().unique()) if "about" in rows else []
    if len(roles) > 1 and rows.duplicated(["participant", "step"]).any():
        parts.append(f"with the answers about {listed(list(map(quoted, roles)))} averaged")
    return ", ".join(parts)


def _scope(rows: pd.DataFrame, noun: str, crossed: bool) -> str:
    """What the result is limited to, if anything."""
    pairs, trials = rows["pair"].nunique(), rows["trial"].nunique()
    if not crossed:
        one = "for this one trial" + (f" of one {agents_noun(rows)}" if pairs else " alone")
        return {0: "", 1: one}.get(trials, THESE_TRIALS)
    if noun != TRIAL or not pairs:
        return ""
    return f"for this {agents_noun(rows)} alone" if pairs == 1 else THESE_AGENTS


def contrasts(data: Dataset, families: Sequence[tuple[str, Sequence[Contrast]]]) -> list[Row]:
    """Each family's contrasts under its status. Holm corrects all of a family but its primary."""
    rows: list[Row] = []
    for status, family in families:
        family = sorted(family, key=lambda each: not each.primary)
        made = [run_contrast(data, each) for each in family]
        # Only the first family has a primary: a later one cannot escape correction.
        primary = [each.primary and not rows for each in family]
        raw = [None if first else row["p"] for first, row in zip(primary, made, strict=True)]
        for first, row, adjusted in zip(primary, made, holm(raw), strict=True):
            rows.append({**row, "primary": first, "status": status, "p_holm": adjusted})
    return rows


def is_significant(row: Row) -> bool:
    p = row["p"] if row.get("p_holm") is None else row["p_holm"]
    return p is not None and p < row["alpha"]


def as_table(rows: Sequence[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows).drop(columns=["cells", "sides"], errors="ignore")


def means_table(rows: Sequence[Row]) -> pd.DataFrame:
    return pd.DataFrame(
        {"contrast": row["name"], **cell, "kind": row["kind"], "unit": row["unit"]}
        | {"derived": row["derived"] and cell["by"] is None}
        for row in rows
        for cell in row["cells"]
    )
