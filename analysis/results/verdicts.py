"""One test's result as a sentence, from the row that `contrasts.tested` made."""

import math

from rightreason.analysis.planned_tests import RATIO, Row, is_significant
from rightreason.analysis.prose.claims import describe_margin
from rightreason.analysis.prose.decision_rules import confidence, equivalence_level
from rightreason.analysis.prose.grammar import counted, listed, quoted
from rightreason.analysis.report.numbers import interval, number, p_value, percent


def p_is(p: float | None, name: str = "p") -> str:
    shown = p_value(p)
    return f"{name} {shown}" if shown.startswith("<") else f"{name} = {shown}"


def _digits(row: Row) -> int:
    """A change for each trial is small."""
    return (1 if row["unit"] == "share" else 2) + (row["kind"] in ("trend", "moderation"))


def amount(row: Row, value: float | None, *, difference: bool = False) -> str:
    """One of the row's means, or a `difference` between them, with its unit."""
    difference |= row["derived"]
    if value is None or math.isnan(value):
        return number(None)
    if row["unit"] == "share":
        return f"{number(100 * value, _digits(row))} points" if difference else percent(value)
    if row["unit"] == "seconds":
        return f"×{number(value, _digits(row))}" if difference else f"{number(value, 1)} s"
    return number(value, _digits(row))


def _limits(row: Row, low: float, high: float, *, ranked: bool = False) -> str:
    scale, digits = (1, 2) if ranked else (100 if row["unit"] == "share" else 1, _digits(row))
    return f"{number(scale * low, digits)} to {number(scale * high, digits)}"


def statistic(row: Row) -> str | None:
    if row["statistic"] is None or row["df"] is None:
        return None
    if row["df1"]:
        name = f"F({round(row['df1'], 1):g}, {number(row['df'], 1)})"
    else:
        name = f"χ²({row['df']:.0f})" if row["kind"] == "omnibus" else f"t({number(row['df'], 1)})"
    return f"{name} = {number(row['statistic'])}"


def effect(row: Row) -> str | None:
    """The estimate with its interval. An omnibus test has only its statistic."""
    if row["kind"] == "omnibus" or row["estimate"] is None:
        return statistic(row)
    ranked = "superiority" in row["measure"]
    if ranked or row["measure"] == RATIO:
        size = f"{row['measure']} {number(row['estimate'], 2 if ranked else _digits(row))}"
    elif len(row["sides"]) == 1:
        size = amount(row, row["estimate"])
    else:
        size = f"difference {amount(row, row['estimate'], difference=True)}"
    if row["low"] is None:
        return size
    limits = _limits(row, row["low"], row["high"], ranked=ranked)
    return f"{size}, {confidence(row['level'])} CI {limits}"


def brief_effect(row: Row) -> str | None:
    """The same for a table's cell."""
    if row["kind"] == "omnibus":
        return statistic(row)
    if "superiority" in row["measure"]:
        return f"{interval(row)} (superiority)"
    if row["unit"] != "share":
        return ("×" if row["measure"] == RATIO else "") + interval(row, _digits(row))
    level = len(row["sides"]) == 1 and not row["derived"]
    return interval(row, _digits(row), 100, "%" if level else " points")


def equivalence_interval(row: Row) -> str:
    limits = _limits(row, row["equivalence_low"], row["equivalence_high"])
    return f"{equivalence_level(row['alpha'])} CI {limits}"


def evidence(row: Row) -> str:
    """The means, the effect with its interval, and p."""
    means = [amount(row, value) for value in row["sides"].values()]
    notes = ["geometric means"] * (row["unit"] == "seconds" and not row["derived"])
    notes += [f"{row['item']}s weighted equally"] * row["weighted"]
    if row["adjusted"]:
        notes.append("after adjustment")
    if len(means) == 1:
        parts = [effect(row), *notes]
    else:
        shown = " against ".join(means) if len(means) == 2 else listed(means)
        parts = [", ".join([shown, *notes]), effect(row)]
    sided = "" if row["alternative"] == "two-sided" else "one-sided "
    holm = row.get("p_holm")
    if row["p"] is not None:
        name = f"{sided}p" if holm is None else f"{sided}Holm-corrected p"
        parts.append(p_is(row["p"] if holm is None else holm, name))
    if row["equivalent"]:
        parts.append(f"equivalence by two one-sided tests, {equivalence_interval(row)}")
    elif row["equivalence"] and row["equivalence_low"] is not None:
        parts.append(f"no equivalence by two one-sided tests, {equivalence_interval(row)}")
    return "; ".join(filter(None, parts))


def _claim(row: Row) -> str:
    what, names = row["subject"], list(map(quoted, row["sides"]))
    if len(names) > 2:
        if is_significant(row):
            return f"{what} differed among {listed(names)}"
        return f"the data do not show whether {what} differs among {listed(names)}"
    if len(names) == 2:
        a, b = names
        than, near = f"with {a} than with {b}", f"with {a} was within {{}} of that with {b}"
        ways = {
            "greater": f"higher {than}",
            "less": f"lower {than}",
            "two-sided": f"different {than}",
        }
    else:
        reference = (
            "zero" if row["chance"] is None else f"chance, which is {percent(row['chance'])}"
        )
        near = f"was within {{}} of {reference}"
        ways = {"greater": f"above {reference}", "less": f"below {reference}"}
        ways["two-sided"] = f"different from {reference}"
    margin = row["margin"] and describe_margin(row["margin"], row["unit"])
    unmet = row["equivalence"] and not row["equivalent"]
    shift = row["estimate"] - row["null"]
    observed, expected = "greater" if shift > 0 else "less", row["alternative"]
    if is_significant(row):
        # Most people can move one way while the few large changes go the other.
        if len(names) == 2 and shift * (row["mean_a"] - row["mean_b"]) <= 0:
            return f"{what} differed between {listed(names)}"
        small = f", but by less than {margin}" if row["equivalent"] else ""
        if unmet:
            small = f", by an amount that was not shown to be less than {margin}"
        return f"{what} was {ways[observed if expected == 'two-sided' else expected]}{small}"
    if row["equivalent"]:
        return f"{what} {near.format(margin)}"
    if unmet:
        return f"the data do not show that {what} {near.format(margin)}"
    apart = row["low"] is not None and not row["low"] <= row["null"] <= row["high"]
    if apart and expected not in ("two-sided", observed):
        return f"{what} was not {ways[expected]} but ran the other way, against the expectation"
    if apart and row.get("p_holm") is not None and row["p"] < row["alpha"]:
        return f"after correction, the data do not show whether {what} is {ways[expected]}"
    return f"the data do not show whether {what} is {ways[expected]}"


def verdict(row: Row) -> str:
    """One contrast in one sentence, without its capital."""
    if row["p"] is None:
        names = list(map(quoted, row["sides"]))
        about = " against ".join(names) if len(names) > 1 else row["subject"]
        return f"nothing can be concluded about {about}. {row['note']}"
    across = row["item"] and not (is_significant(row) or row["equivalent"])
    scope = row["scope"] or (f"across {counted(row['items'], row['item'])}" if across else "")
    sentence = f"{', '.join(filter(None, (_claim(row), row['where'], scope)))} ({evidence(row)})."
    return sentence if row["trusted"] else f"{sentence} {row['note']}"
