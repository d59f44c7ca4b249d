"""The result of `contrast` as lines for a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from rightreason.analysis.prose.decision_rules import confidence
from rightreason.analysis.prose.grammar import counted, listed
from rightreason.analysis.report.numbers import interval, number, p_value

_VERDICTS = {True: "shown", False: "not shown", None: "cannot be judged"}


def describe(result: Mapping[str, Any]) -> Iterator[str]:
    groups = result["groups"]
    levels, second = (list(dict.fromkeys(g[key] for g in groups)) for key in ("level", "by"))
    title = _compared(levels)
    if len(second) > 1:
        title += f", by {_compared(second)}"
    elif len(levels) == 1:
        title += f": {result['group_measure']} against {result['null']:g}"
    people = "1 person" if result["n"] == 1 else f"{result['n']} people"
    yield f"{title.removeprefix('all: ')}: {result['test']}, {people}"
    for group in groups:
        name = ", ".join(filter(None, (group["level"], group["by"])))
        mean = f"{result['group_measure']} {number(group['mean'], 3)}"
        yield f"  {name}: {counted(group['rows'], 'answer')}, {mean}"
    yield f"  {_effect(result)}"
    sided = f" ({result['alternative']})" if len(levels) <= 2 and len(second) <= 2 else ""
    yield f"  p{sided}: {p_value(result['p'])}"
    if "margin" in result:
        low, high = (number(result[f"equivalence_{end}"], 3) for end in ("low", "high"))
        yield (
            f"  Equivalence within {result['margin']:g}: {_VERDICTS[result['equivalent']]}. "
            f"The {confidence(2 * result['level'] - 1)} interval is [{low}, {high}]."
        )
    if "decision" in result:
        yield f"  At this look p must be below {result['alpha']:.2g}: {result['decision']}."
    for reason, count in result["left_out"].items():
        yield f"  Left out, {reason}: {count}"
    if result["note"]:
        yield result["note"]
    for other in result["beside"]:
        yield f"{other['name']}: {other['test']}"
        parts = [_effect(other)] * (other["estimate"] is not None)
        p = "p" if other.get("alternative", "two-sided") == "two-sided" else "one-sided p"
        if parts := parts + [f"{p}: {p_value(other['p'])}"] * (other["p"] is not None):
            yield f"  {', '.join(parts)}"
        if other["note"]:
            yield f"  {other['note']}"


def _compared(levels: list[str]) -> str:
    return " against ".join(levels) if len(levels) == 2 else listed(levels)


def _effect(result: Mapping[str, Any]) -> str:
    limits = (
        f", with its {confidence(result['level'])} interval" if result["low"] is not None else ""
    )
    return f"{result['measure']}{limits}: {interval(result, 3)}"
