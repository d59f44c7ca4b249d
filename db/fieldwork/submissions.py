"""Turning what a participant sent for one page into the row that is stored."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from rightreason.db.connection.tables import submissions
from rightreason.db.fieldwork.participants import Person
from rightreason.db.fieldwork.timing import Timing
from rightreason.study.conditions import Earlier
from rightreason.study.plan.answers import Meaning, check_answers, decode
from rightreason.study.plan.branching import is_put
from rightreason.study.plan.pages import Page
from rightreason.study.questions.base import BadAnswer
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
_MOST_USES, _MOST_CHARACTERS = 1e6, 1e9
UNTIMED = -1.0
"""The `seconds` of an imported page whose time is not known."""
EXTRAS = "extras"
"""The key under which a stored page notes its timing, or partial credit."""
_PAGE_FACTS = (
    *("id", "name", "block", "practice", "trial", "position"),
    *("view", "levels", "pair", "null", "key", "trial_step", "resumes"),
)

_compact = json.JSONEncoder(separators=(",", ":")).encode
_OWN = select(*submissions.c["position", "saved_at", "page", "answers", "meanings"]).where(
    submissions.c.participant == bindparam("person")
)
_AT_STEP = _OWN.where(submissions.c.step == bindparam("step"))
_TRIALS_SINCE = _OWN.where(
    submissions.c.kind == "trial",
    submissions.c.position >= bindparam("position"),
    submissions.c.step >= bindparam("first"),
    submissions.c.step < bindparam("step"),
).order_by(submissions.c.step)


@dataclass(frozen=True, slots=True)
class Reading:
    columns: dict[str, Any] = field(default_factory=dict)
    faults: dict[str, BadAnswer] = field(default_factory=dict)
    ending: Ending | None = None
    needs_feedback: bool = False


class Stored(NamedTuple):
    """A page that is in the database."""

    position: int
    saved_at: float
    answers: dict[str, Any]
    extras: dict[str, Any]

    @property
    def timed_out(self) -> bool:
        return "timed_out" in self.extras

    @property
    def answered(self) -> bool:
        return _any_given(self.answers)


def read(
    study: Study, page: Page, given: Mapping[str, Any], telemetry: Mapping[str, Any], timing: Timing
) -> Reading:
    """Check the answers. Without faults, the columns are ready to store.

    When time has run out there are no faults: whatever is no whole answer is stored as timed out.
    """
    answers, faults = check_answers(page, {} if timing.late else given)
    if timing.timed_out:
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
    needs_feedback = timing.timed_out or page.feedback is not None
    return Reading(columns(page, answers, telemetry, timing), {}, ending, needs_feedback)


def fill_in(
    page: Page,
    stored: Stored,
    given: Mapping[str, Any],
    telemetry: Mapping[str, Any],
    *,
    time_up: bool,
    moved_on: bool,
) -> tuple[dict[str, Any], bool]:
    """A timed-out page's columns with the answers that it lacked, and whether all given now stand.

    Only a void answer ever changes, and with nothing to add there are no columns. Once the person
    has `moved_on`, what is added leads to no other pages: those were chosen without it.
    """
    offered, faults = check_answers(page, given)
    answers: dict[str, Any] = {}
    for asked in page.asked:
        if not asked.follows or is_put(page, asked, answers):
            first = stored.answers.get(asked.name)
            gives_way = first is None or (asked.question.is_void(first) and offered.get(asked.name))
            answers[asked.name] = offered.get(asked.name) if gives_way else first
    all_stand = all(answer in (None, answers.get(name)) for name, answer in offered.items())
    added = [name for name, answer in answers.items() if answer != stored.answers.get(name)]
    if not added:
        return {}, all_stand
    timing = Timing(timed_out=time_up or bool(faults) or not all_stand, unconfirmed=True)
    # This message's counts say nothing of a text that another tab stored.
    others = {f"text-{a.widget}" for a in page.asked if offered.get(a.name) != answers.get(a.name)}
    telemetry = {name: value for name, value in telemetry.items() if name not in others}
    unfollowed = [*stored.extras.get("unfollowed", ()), *added] if moved_on else []
    return columns(page, answers, telemetry, timing, unfollowed), all_stand


def columns(
    page: Page,
    answers: Mapping[str, Any],
    telemetry: Mapping[str, Any],
    timing: Timing,
    unfollowed: Sequence[str] = (),
) -> dict[str, Any]:
    meanings = decode(page, answers, timing.timed_out)
    put = (each for each in meanings if each.status in ("answered", "skipped"))
    failed = [each.role for each in put if not each.correct]
    scores = [
        each.score or 0 for each in meanings if each.role == "judgement" and not page.practice
    ]
    extras = {
        "timed_out": timing.timed_out,
        "timing_unconfirmed": timing.unconfirmed and _any_given(answers),
        "unfollowed": unfollowed,
        # The tab that had the video may yet send its answer, unless feedback has told the key.
        "broken_off": not page.feedback
        and any(each.question.is_void(answers.get(each.name)) for each in page.asked),
        "partial_credit": sum(score for score in scores if score < 1),
    }
    facts = {name: getattr(page, name) for name in _PAGE_FACTS}
    facts |= {EXTRAS: _set(extras), "use": _uses(page, telemetry)}
    facts["entries"] = _entries(page, answers, telemetry)
    shown = [[each.role, each.agent, each.clip] for each in page.shown]
    return {
        "kind": page.kind,
        "page": _compact(_set(facts) | {"shown": shown}),
        "answers": _compact(answers),
        "meanings": _compact([_stored(each) for each in meanings]),
        "right_judgements": scores.count(1),
        "failed_attention": failed.count("attention"),
        "failed_comprehension": failed.count("comprehension"),
    }


def _any_given(answers: Mapping[str, Any]) -> bool:
    return any(answer is not None for answer in answers.values())


def _set(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value}


def _entries(
    page: Page, answers: Mapping[str, Any], telemetry: Mapping[str, Any]
) -> dict[str, list[int]]:
    """For each free text: the characters typed, those pasted, and those in the answer."""
    entries = {}
    for asked in page.asked:
        text, counts = answers.get(asked.name), telemetry.get(f"text-{asked.widget}")
        if not (asked.question.free_text and text and isinstance(counts, list)):
            continue
        if len(counts) == 2 and all(_believable(count, _MOST_CHARACTERS) for count in counts):
            entries[asked.name] = [*map(int, counts), len(text)]
    return entries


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


def stored_at(connection: Connection, person: str, step: int) -> Stored:
    return _as_stored(connection.execute(_AT_STEP, {"person": person, "step": step}).one())


def steps_taken(connection: Connection, person: Person, steps_before: int) -> list[Stored]:
    """The stored pages of the trial that this person is in."""
    limits = {"person": person.id, "position": person.position - steps_before, "step": person.step}
    # Each page can be followed by one of feedback.
    limits["first"] = person.step - 2 * steps_before - 1
    return list(map(_as_stored, connection.execute(_TRIALS_SINCE, limits)))


def _as_stored(row: Any) -> Stored:
    extras = json.loads(row.page).get(EXTRAS, {})
    return Stored(row.position, row.saved_at, json.loads(row.answers), extras)


def latest_values(connection: Connection, person: str, questions: set[str], before: int) -> Earlier:
    """The values of each of these questions on the last page before this step that had it."""
    latest: dict[str, list[Any]] = {}
    for question in questions:
        mentions = submissions.c.meanings.contains(f",{_compact(question)},", autoescape=True)
        query = _OWN.where(mentions, submissions.c.step < before)
        query = query.order_by(submissions.c.step.desc())
        with connection.execute(query, {"person": person}) as rows:
            for row in rows:
                answers = json.loads(row.answers)
                unfollowed = json.loads(row.page).get(EXTRAS, {}).get("unfollowed", ())
                latest[question] = [
                    None if name in unfollowed else rest[0] if rest else answers[name]
                    for name, asked, _, _, *rest in json.loads(row.meanings)
                    if asked == question
                ]
                if latest[question]:
                    break
    return latest
