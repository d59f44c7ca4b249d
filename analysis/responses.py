"""Stored answers as two tidy frames: a row for each answer, and one for each trial."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from rightreason.analysis.selection import factor_column
from rightreason.db.records import Response
from rightreason.db.versions import Version
from rightreason.study.progress import Progress
from rightreason.study.questions.base import Question, Role
from rightreason.study.questions.pick import UNSURE

_CHUNK = 50_000
_LABELS = (
    *("participant", "version", "page_kind", "block", "trial", "view", "pair", "key"),
    *("left", "right", "question", "about"),
)
_COUNTS = ("step", "position", "replays", "stalls")
_MEASURES = ("seconds", "coverage", "hidden_seconds")
_WHERE = ("participant", "version", "arm", "step", "block", "practice", "trial", "position")
_WHAT = ("view", "pair", "null_trial")


def _parts(responses: Iterable[Response]) -> Iterator[tuple[Response, str | None, Any]]:
    """One value a row: a grid's rows and a list's options each get their own."""
    for response in responses:
        value = response.value
        if isinstance(value, dict):
            yield from ((response, row, point) for row, point in value.items())
        elif isinstance(value, list):
            yield from ((response, str(at), option) for at, option in enumerate(value, start=1))
        else:
            yield response, None, value


def _labels(values: Sequence[str | None]) -> pd.Categorical:
    codes, names = pd.factorize(np.array(values, dtype=object))
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"))


def read_responses(
    responses: Iterable[Response], factors: list[str], people: int, progress: Progress
) -> pd.DataFrame | None:
    """Read in chunks into categories, which hold a few bytes a cell."""
    parts, chunks, done = _parts(responses), [], 0
    while chunk := list(islice(parts, _CHUNK)):
        whole, part, values = zip(*chunk, strict=True)
        given = dict(zip(Response._fields, zip(*whole, strict=True), strict=True))
        columns: dict[str, Any] = {name: _labels(given[name]) for name in _LABELS}
        columns |= {name: np.array(given[name], dtype=float) for name in (*_COUNTS, *_MEASURES)}
        for factor in factors:
            columns[factor_column(factor)] = _labels([each.get(factor) for each in given["levels"]])
        columns |= {
            "practice": np.array(given["practice"]),
            "null_trial": np.array(given["null"]),
            "part": _labels(part),
            "value": _labels([value if isinstance(value, str) else None for value in values]),
            "number": np.array([None if isinstance(v, str) else v for v in values], dtype=float),
            "side": _labels([a if a in ("left", "right") else None for a in given["answer"]]),
            "correct": np.array(given["correct"], dtype=float),
        }
        chunks.append(columns)
        done += len(columns["participant"].categories) - 1
        if len(chunk) == _CHUNK:
            progress("Reading answers", done, people)
    if not chunks:
        return None
    if len(chunks) > 1:
        progress("Reading answers", people, people)
    joined = {}
    for name in list(chunks[0]):
        pieces = [each.pop(name) for each in chunks]
        join = union_categoricals if isinstance(pieces[0], pd.Categorical) else np.concatenate
        joined[name] = join(pieces)
    frame = pd.DataFrame(joined, copy=False)
    return frame.astype({"correct": "boolean", **dict.fromkeys(_COUNTS, "Int32")})


def tidy(
    rows: pd.DataFrame, versions: Mapping[str, Version], factors: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials and the answers."""
    place = [*_WHERE, *_WHAT, *map(factor_column, factors)]
    rows = rows.assign(chance=_chances(rows, versions))
    answers = rows[[*place, "question", "about", "part", "value", "number", "correct", "chance"]]
    return _trials(rows[rows["page_kind"] == "trial"], versions, place), answers


def _chances(rows: pd.DataFrame, versions: Mapping[str, Version]) -> np.ndarray:
    """How often someone who always chooses, and guesses, is right."""
    chances = np.full(len(rows), np.nan)
    keyed = np.flatnonzero(rows["correct"].notna() & rows["trial"].notna() & ~rows["null_trial"])
    groups = (
        rows[["version", "question", "trial"]].iloc[keyed].groupby(["version", "question", "trial"])
    )
    for (name, question, trial), at in groups.indices.items():
        version = versions[name]
        stimuli = len(version.manifest.trials[trial].stimuli)
        chances[keyed[at]] = _chance(version.study.question(question), stimuli)
    return chances


def _chance(question: Question, stimuli: int) -> float:
    if question.kind == "pick":
        return 1 / stimuli
    options = set(getattr(question, "values", ())) - {UNSURE}
    return 1 / len(options) if question.control == "one" else np.nan


def _trials(rows: pd.DataFrame, versions: Mapping[str, Version], place: list[str]) -> pd.DataFrame:
    """One row for each trial page, with its judgement and the confidence in it."""
    page = ["participant", "step"]

    def asking(role: Role, kind: str | None = None) -> pd.Series:
        matching = pd.Series(False, index=rows.index)
        for name, version in versions.items():
            ids = [q.id for q in version.study.with_role(role) if kind in (None, q.kind)]
            matching |= (rows["version"] == name) & rows["question"].isin(ids)
        return matching

    chose = rows["side"].notna().where(asking("judgement", "pick"), rows["value"] != UNSURE)
    judged = rows[[*page, "value", "side", "correct", "chance"]].assign(
        chose=chose.astype("boolean").where(rows["value"].notna())
    )
    frame = rows.drop_duplicates(page)[
        [*place, "left", "right", "key", *_MEASURES, "replays", "stalls"]
    ]
    for part in (judged[asking("judgement")], rows.loc[asking("confidence"), [*page, "number"]]):
        frame = frame.merge(part.drop_duplicates(page), on=page, how="left")
    return frame.rename(columns={"value": "choice", "side": "chosen_side", "number": "confidence"})
