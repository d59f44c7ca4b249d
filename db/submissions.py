"""Turning what a participant sent for one page into the row that is stored."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, bindparam, select

from rightreason.db.tables import submissions
from rightreason.study.answers import Meaning, check_answers, decode
from rightreason.study.pages import Page
from rightreason.study.questions.base import BadAnswer
from rightreason.study.spec.conditions import Earlier
from rightreason.study.spec.fielding import Ending
from rightreason.study.spec.study import Study

# These pages ask no question. Their one answer is True or False, under the page's kind.
GATES: dict[str, Ending] = {"consent": "no_consent", "device": "unsuitable_device"}

# Each measure's type and largest believable value.
TELEMETRY: dict[str, tuple[type, float]] = {
    "seconds": (float, 1e8),
    "coverage": (float, 1),
    "replays": (int, 1e4),
    "stalls": (int, 1e4),
    "hidden_seconds": (float, 1e8),
    "viewport_width": (int, 1e5),
    "viewport_height": (int, 1e5),
}
# What is counted of the stimuli's use: the control that it needs, and whether for each position.
USES: dict[str, tuple[str | None, bool]] = {
    "seeks": ("seek", False),
    "slider_moves": ("slider", False),
    "solo_plays": ("solo", True),
    "enlargements": ("enlarge", True),
    "dropped_frames": (None, True),
}
_MOST_USES = 1e6
# An answer may be on its way this long. After that a browser sends it again, and says so.
GRACE_SECONDS = 5
# A browser's clock may differ from ours by this much.
SLACK_SECONDS = 1
EXTRAS = "extras"
"""The key under which a stored page notes a time-out or partial credit."""
_PAGE_FACTS = (
    *("id", "name", "block", "practice", "trial", "position"),
    *("view", "levels", "pair", "null", "key"),
)

_compact = json.JSONEncoder(separators=(",", ":")).encode
_OWN = select(*submissions.c["page", "answers", "meanings"]).where(
    submissions.c.participant == bindparam("person")
)
_AT_STEP = _OWN.where(submissions.c.step == bindparam("step"))


@dataclass(frozen=True, slots=True)
class Reading:
    columns: dict[str, Any] = field(default_factory=dict)
    faults: dict[str, BadAnswer] = field(default_factory=dict)
    ending: Ending | None = None
    needs_feedback: bool = False


def read(
    study: Study,
    page: Page,
    given: Mapping[str, Any],
    telemetry: Mapping[str, Any],
    timed_out: bool = False,
) -> Reading:
    """Check the answers. Without faults, the columns are ready to store.

    When time has run out there are no faults: whatever is no whole answer is stored as timed out.
    """
    answers, faults = check_answers(page, given)
    if timed_out:
        answers, faults = answers | dict.fromkeys(faults), {}
    ending = None
    if page.kind in GATES:
        answers[page.kind] = passed = given.get(page.kind)
        if not isinstance(passed, bool):
            faults[page.kind] = BadAnswer("answer_required")
        ending = None if passed else GATES[page.kind]
    if page.kind == "consent":
        answers["consent_version"] = study.consent.version
    if faults:
        return Reading(faults=faults)

    meanings = decode(page, answers, timed_out)
    put = (each for each in meanings if each.status in ("answered", "skipped"))
    failed = [each.role for each in put if not each.correct]
    scores = [
        each.score or 0 for each in meanings if each.role == "judgement" and not page.practice
    ]
    extras = {"timed_out": timed_out, "partial_credit": sum(s for s in scores if s < 1)}
    facts = {name: getattr(page, name) for name in _PAGE_FACTS}
    facts |= {EXTRAS: _set(extras), "use": _uses(page, telemetry)}
    shown = [[each.role, each.agent, each.clip] for each in page.shown]
    columns = {
        "kind": page.kind,
        "page": _compact(_set(facts) | {"shown": shown}),
        "answers": _compact(answers),
        "meanings": _compact([_stored(each) for each in meanings]),
        "right_judgements": scores.count(1),
        "failed_attention": failed.count("attention"),
        "failed_comprehension": failed.count("comprehension"),
    }
    return Reading(columns, ending=ending, needs_feedback=timed_out or page.feedback is not None)


def _set(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value}


def _stored(meaning: Meaning) -> list[Any]:
    """[name, question, about, correct, value, marks], less an end that says nothing new."""
    marks: dict[str, Any] = {}
    if meaning.status in ("timed_out", "not_asked"):
        marks["status"] = meaning.status
    if meaning.score not in (None, 0, 1):
        marks["score"] = meaning.score
    if meaning.own_key is not None:
        marks["key"] = meaning.own_key
    # A value that equals the answer is left out, so that free text is stored once.
    plain = meaning.value == meaning.answer
    rest = [meaning.value, marks] if marks else [] if plain else [meaning.value]
    return [meaning.name, meaning.question, meaning.about, meaning.correct, *rest]


def is_late(limit: float, elapsed: float, telemetry: Mapping[str, Any], delayed: bool) -> bool:
    """Whether a page was sent after its time limit. After an outage only the browser can know."""
    by_browser = min(measures(telemetry, elapsed)["seconds"], elapsed)
    return by_browser > limit + SLACK_SECONDS or (elapsed > limit + GRACE_SECONDS and not delayed)


def measures(telemetry: Mapping[str, Any], elapsed: float) -> dict[str, Any]:
    """The browser's measures. One that cannot be true is dropped: it must not cost the answer."""
    kept: dict[str, Any] = {}
    for name, (kind, largest) in TELEMETRY.items():
        value = telemetry.get(name)
        kept[name] = kind(value) if _believable(value, largest) else None
    if kept["seconds"] is None:
        kept["seconds"] = max(elapsed, 0.0)
    return kept


def _believable(value: object, largest: float) -> bool:
    return isinstance(value, int | float) and 0 <= value <= largest


def _uses(page: Page, telemetry: Mapping[str, Any]) -> dict[str, int | list[int]]:
    kept: dict[str, int | list[int]] = {}
    for name, (control, by_position) in USES.items():
        if name not in telemetry or (control and control not in page.controls):
            continue
        counts = telemetry[name] if by_position else [telemetry[name]]
        whole = isinstance(counts, list) and len(counts) == (len(page.shown) if by_position else 1)
        if whole and counts and all(_believable(count, _MOST_USES) for count in counts):
            kept[name] = list(map(int, counts)) if by_position else int(counts[0])
    return kept


def stored_at(connection: Connection, person: str, step: int) -> tuple[dict[str, Any], bool]:
    """The answers stored for this step, and whether its time ran out."""
    row = connection.execute(_AT_STEP, {"person": person, "step": step}).one()
    return json.loads(row.answers), "timed_out" in json.loads(row.page).get(EXTRAS, {})


def latest_values(connection: Connection, person: str, questions: set[str]) -> Earlier:
    """The values of each of these questions on the last of this person's pages that had it."""
    latest: dict[str, list[Any]] = {}
    for question in questions:
        mentions = submissions.c.meanings.contains(f",{_compact(question)},", autoescape=True)
        query = _OWN.where(mentions).order_by(submissions.c.step.desc())
        with connection.execute(query, {"person": person}) as rows:
            for row in rows:
                answers = json.loads(row.answers)
                latest[question] = [
                    rest[0] if rest else answers[name]
                    for name, asked, _, _, *rest in json.loads(row.meanings)
                    if asked == question
                ]
                if latest[question]:
                    break
    return latest
