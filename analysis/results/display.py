"""Each table as the report and LaTeX print it."""

from collections.abc import Callable
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any, get_args

import pandas as pd

from rightreason.analysis.inference.result import Result
from rightreason.analysis.prose.grammar import capital, counted, listed
from rightreason.analysis.report.numbers import UNKNOWN, interval, number, p_value, percent
from rightreason.analysis.report.page import to_plain
from rightreason.analysis.results import verdicts
from rightreason.analysis.results.palette import label_of, levels_in
from rightreason.db.fieldwork.submissions import USES
from rightreason.study.plan.answers import Status
from rightreason.study.spec.analysis import ACCURACY, CHOSEN_ACCURACY, CRITERION, D_PRIME
from rightreason.study.spec.study import Study

Cell = Callable[[Any], object]
"""From a row of a data frame or, in a table of tests, from a `Result`."""
_ANSWERS = {"unsure": "can't tell", "same": "about the same", "timed_out": "timed out"}
BEFORE_TRIALS = {
    "no_consent": "declined consent",
    "unsuitable_device": "had an unsuitable device",
    "failed_check": "failed the comprehension check",
    "expired": "left",
    "active": "had not yet finished reading",
    "withdrew": "withdrew",
}


def answer(value: str) -> str:
    return _ANSWERS.get(value, value)


def _title(key: str) -> str:
    return capital(key.replace("_", " "))


def _text(key: str) -> Cell:
    return lambda row: row.get(key)


def _texts(*keys: str) -> dict[str, Cell]:
    """Columns that are printed as they are, under their own names."""
    return {_title(key): _text(key) for key in keys}


def _shown(key: str, show: Callable[..., str], *options: Any) -> Cell:
    return lambda row: None if row.get(key) is None else show(row[key], *options)


def _share(key: str) -> Cell:
    def cell(row: dict) -> str:
        fields = {end: row.get(f"{key}_{end}") for end in ("low", "high")}
        return interval({"estimate": row.get(key), **fields}, 1, 100, "%")

    return cell


def _check(row: dict) -> str:
    if row["form"] == "ranks":
        return interval(row) + " (superiority)"
    return interval(row, 1, 100, " points" if row["form"] == "points" else "%")


def _equivalence(result: Result) -> str | None:
    if result.equivalence_low is None:
        return None
    if result.equivalent:
        return f"yes ({verdicts.equivalence_interval(result)})"
    return "cannot be trusted" if result.equivalent is None else "not shown"


def _called(test: Result, level: str) -> str:
    return listed(test.called(level), "or")


def _by_condition(caption: str, estimate: Cell) -> tuple[str, dict[str, Cell]]:
    return caption, {
        "Condition": _text("condition"),
        "Measure": lambda row: _MEASURES[row["outcome"]],
        "Estimate [CI]": estimate,
        "Chance": _shown("chance", percent),
        "p": _shown("p", p_value),
        "Across": lambda row: counted(row["items"], row["item"]) if row["items"] else "people",
        "Note": lambda row: None if row["trusted"] else "too near the limit to be trusted",
    }


def _marked(caption: str, what: str) -> tuple[str, dict[str, Cell]]:
    titles = {"Arm": "arm", "Answers": "answers", what: "marked", "People": "people"}
    titles["People with any"] = "people_marked"
    return caption, {title: _text(key) for title, key in titles.items()}


_MEASURES = {
    ACCURACY: "all judgements",
    CHOSEN_ACCURACY: "those who chose",
    D_PRIME: "d′",
    CRITERION: "criterion",
}
_TEST: dict[str, Cell] = {
    "People": attrgetter("n"),
    "Means": lambda test: " v ".join(verdicts.amount(test, each) for each in test.sides.values()),
    "Effect [CI]": verdicts.brief_effect,
    "p": lambda test: p_value(test.p),
}

_COLUMNS: dict[str, tuple[str, dict[str, Cell]]] = {
    "contrasts": (
        "Contrasts",
        {
            "Contrast": lambda test: f"{test.name} (primary)" if test.primary else test.name,
            **_TEST,
            "Holm's p": lambda test: p_value(test.p_holm),
            "Within margin": _equivalence,
        },
    ),
    "sensitivity": (
        "The primary contrast, analysed in other ways",
        {"Analysis": attrgetter("analysis"), **_TEST},
    ),
    "willingness": (
        "The primary contrast taken apart: exploratory, and not corrected",
        {"Outcome": lambda test: capital(test.subject), **_TEST},
    ),
    "levels_against_chance": (
        "The primary contrast's levels against chance",
        {
            "Level": lambda test: _called(test, test.name),
            "Outcome": attrgetter("subject"),
            "Estimate [CI]": verdicts.brief_effect,
            "Chance": lambda test: percent(test.chance),
            "p": _TEST["p"],
        },
    ),
    "means": (
        "The means behind each contrast",
        {
            "Contrast": attrgetter("name"),
            "Level": lambda test: _called(test, test.cells[0].level),
            "And": lambda test: test.cells[0].by and _called(test, test.cells[0].by),
            "People": lambda test: test.cells[0].people,
            "Answers": lambda test: test.cells[0].answers,
            "As tested": lambda test: verdicts.amount(test, test.cells[0].mean),
            "Every answer weighted equally": lambda t: verdicts.amount(t, t.cells[0].unweighted),
        },
    ),
    "interim": (
        "Planned looks",
        {
            **_texts("look", "completed"),
            "α at the look": lambda row: f"{row['alpha']:.3g}",
            "p": lambda row: None if row["p"] is None else f"{row['p']:.3g}",
            "Decision": _text("decision"),
        },
    ),
    "chance": _by_condition(
        "Accuracy against chance, with items weighted equally: not corrected",
        lambda row: interval(row, 1, 100, "%"),
    ),
    "detection": _by_condition(
        "Signal detection against zero, with items weighted equally: not corrected", interval
    ),
    "flow": (
        "Participants by arm",
        {
            "Arm": _text("arm"),
            "Began": _text("randomised"),
            **_texts("active", "left", "withdrew", "completed", "excluded", "analysed"),
            "Dropout [95% CI]": _share("dropout"),
        },
    ),
    "exclusions": ("Exclusions by rule", _texts("rule", "arm", "people")),
    "accuracy": (
        "Accuracy over people and items, weighted as in a test; other shares with 95% intervals "
        "over people",
        {
            **_texts("condition", "people"),
            "Accuracy": _share("accuracy"),
            "Can't tell": _share("unsure"),
            "About the same": _share("same"),
            "Timed out": _share("timed_out"),
            "False alarms": _share("false_alarms"),
        },
    ),
    "by_trial": (
        "Accuracy by trial",
        {
            "Trial": _text("trial"),
            "Agents": _text("pair"),
            **_texts("level", "answers"),
            "Accuracy [95% CI]": _share("accuracy"),
        },
    ),
    "confidence": (
        "Confidence in choices, without undecided answers and null trials",
        {
            **_texts("condition", "answers"),
            "Mean confidence": _shown("confidence", number, 1),
            "Accuracy": _shown("accuracy", percent),
            "Overconfidence": _shown("overconfidence", percent),
            "Brier score": _shown("brier", number, 3),
        },
    ),
    "calibration": (
        "Accuracy at each stated confidence",
        {
            "Condition": _text("condition"),
            "Confidence": _shown("confidence", number, 0),
            "Answers": _text("answers"),
            "Accuracy": _shown("accuracy", percent),
        },
    ),
    "times": (
        "Time on each trial's page, watching included",
        {
            "Condition": _text("condition"),
            "Median seconds [quartiles]": lambda row: interval(
                {"estimate": row["median"], "low": row["q1"], "high": row["q3"]}, 1
            ),
            "Share played": _shown("coverage", percent),
            "Replays": _shown("replays", number),
        },
    ),
    "checks": (
        "Side, order and dropout: exploratory, and not corrected",
        {
            "Check": _text("check"),
            "Estimate [95% CI]": _check,
            "p": _shown("p", p_value),
            "Test": _text("test"),
            "Note": lambda row: row["note"] or None,
        },
    ),
    "ratings": (
        "Ratings, numbers and ranks",
        {
            **_texts("question", "about", "condition"),
            "Row": _text("part"),
            "Answers": _text("answers"),
            "Mean": _shown("mean", number),
            "SD": _shown("sd", number),
            "Median": _shown("median", number, 1),
        },
    ),
    "options": (
        "Options chosen",
        {
            **_texts("question", "about", "condition", "option", "answers"),
            "Share": _shown("share", percent),
        },
    ),
    "scores": (
        "Each scored question, with items weighted equally: not corrected",
        {
            **_texts("question", "condition"),
            "People": _text("n"),
            "Wholly right [CI]": lambda row: interval(row, 1, 100, "%"),
            "With partial credit": _shown("credit", percent),
            "Chance": _shown("chance", percent),
            "p": _shown("p", p_value),
        },
    ),
    "scales": (
        "Scales",
        {
            **_texts("scale", "about", "condition", "people"),
            "Mean": _shown("mean", number),
            "SD": _shown("sd", number),
        },
    ),
    "reliability": (
        "Reliability of the scales",
        {
            "Scale": _text("scale"),
            "Arms": _text("arms"),
            "Items": _text("items"),
            "Reversed": _text("reversed"),
            "People": _text("n"),
            "Cronbach's α [95% CI]": interval,
            "Note": lambda row: row["note"] or None,
        },
    ),
    "derived": (
        "Each outcome in each condition, with items weighted equally: not corrected",
        {
            "Outcome": lambda row: capital(row["phrase"]),
            **_texts("condition", "people", "trials"),
            "Mean [CI]": lambda row: (
                interval(row, 1, 100, "%") if row["is_share"] else interval(row)
            ),
        },
    ),
    "lessons": (
        "People who passed each lesson's check. Nobody is excluded for failing it",
        {**_texts("block", "arm", "view", "people", "passed"), "Share": _shown("share", percent)},
    ),
    "unanswered": (
        "Questions that not everyone answered, on the pages that they saw",
        _texts("question", *get_args(Status)),
    ),
    "pasted": _marked("Free text that was mostly pasted, or dictated", "Mostly pasted"),
    "unconfirmed": _marked("Answers that only the browser says came in time", "Unconfirmed"),
    "use": (
        "Use of the player, and dropped frames: the mean for a trial",
        {**_texts("condition"), **{_title(key): _shown(key, number) for key in USES}},
    ),
    "clicks": (
        "Clicks, in shares of the picture from its top left corner",
        {
            **_texts("question", "trial", "about", "view", "condition", "clicks"),
            "In the region": _shown("hits", percent),
            "Median x": _shown("x", number),
            "Median y": _shown("y", number),
        },
    ),
    "looks": (
        "Looks at the outcomes before the study closed",
        {
            "When (UTC)": lambda row: row["at"][:19].replace("T", " "),
            "By": _text("by"),
            "Completed by then": _text("completed"),
        },
    ),
    "versions": (
        "Versions of the study",
        {
            "Version": _text("label"),
            **_texts("study_hash", "manifest_hash", "arrived", "completed"),
            "Analysed here": lambda row: "yes" if row["used"] else "no",
        },
    ),
}


def _spread(rows: list[dict], labels: dict[str, str], across: str) -> pd.DataFrame:
    """Counts with one column for each answer, and a row for the paper's under the study's."""
    lines: dict[tuple, dict] = {}
    for row in rows:
        where = {title: row[key] for title, key in labels.items()}
        column = answer(row[across])
        if column in where or column == "Source":
            column += " (answer)"
        here = lines.setdefault((*where.values(), 0), {**where, "Source": "this study"})
        here[column] = f"{row['answers']:,} ({percent(row['share'])})"
        if row["published"] is not None:
            paper = lines.setdefault((*where.values(), 1), {**where, "Source": "published"})
            paper[column] = percent(row["published"])
    frame = pd.DataFrame(lines.values())
    constant = [
        name for name in ("Source", "Question") if name in frame and frame[name].nunique() == 1
    ]
    return frame.drop(columns=constant)


def _battery(rows: list[dict]) -> list[dict]:
    """A line for each pair and change, with the robust agent first."""
    lines = []
    for (pair, change), agents in groupby(rows, itemgetter("pair", "change")):
        cells: dict[str, list[str]] = {"Robust agent": [], "Other agents": []}
        for row in agents:
            kept = f"{percent(row['kept'])} [{percent(row['low'])}, {percent(row['high'])}]"
            cells["Robust agent" if row["robust"] else "Other agents"].append(kept)
        shown = {title: "; ".join(each) or None for title, each in cells.items()}
        lines.append({"Pair": pair, "Change": change, **shown})
    return lines


def _labelled(study: Study, row: dict) -> dict:
    labels = {
        key: study.paper.label(key, row[key]) for key in ("arm", "block", "view") if key in row
    }
    if "condition" in row:
        labels["condition"] = label_of(study, levels_in(study, row["condition"]))
    return row | labels


def displayed(study: Study, name: str, table: pd.DataFrame | list[Any]) -> tuple[str, pd.DataFrame]:
    """A caption, and the table as text. A column with nothing in it is dropped."""
    rows = table if isinstance(table, list) else [_labelled(study, row) for row in to_plain(table)]
    if name == "choices":
        caption = "Judgements, without null trials"
        frame = _spread(rows, {"Condition": "condition", "Right answer": "key"}, "choice")
    elif name == "cues":
        caption = "Cues that people named"
        frame = _spread(
            rows, {"Question": "question", "Condition": "condition", "About": "about"}, "cue"
        )
    elif name == "battery":
        caption = "The share of its gain that each agent keeps, with its 95% interval"
        frame = pd.DataFrame(_battery(rows))
    elif name == "changes":
        caption = "People by their answer at the second level (rows) and the first (columns)"
        grid = pd.DataFrame(rows).pivot(index="choice_b", columns="choice_a", values="people")
        frame = grid.rename(index=answer, columns=answer).rename_axis(index=" ").reset_index()
    else:
        caption, columns = _COLUMNS[name]
        frame = pd.DataFrame(
            [{title: cell(row) for title, cell in columns.items()} for row in rows], dtype=object
        )
    frame = frame.astype(object).fillna(UNKNOWN)
    return caption, frame.loc[:, (frame != UNKNOWN).any()]
