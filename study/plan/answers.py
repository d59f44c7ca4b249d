"""Checking what a participant sends, and saying what a stored answer means."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import JsonValue

from rightreason.study.base import Frozen
from rightreason.study.plan.branching import is_put
from rightreason.study.plan.pages import Asked, Page
from rightreason.study.questions.base import BadAnswer, Role
from rightreason.study.questions.form import Form
from rightreason.study.text.language import write_number

Status = Literal["answered", "skipped", "timed_out", "not_asked"]


def read_form(page: Page, form: Form) -> dict[str, Any]:
    """The answers by `Asked.name`, not yet checked."""
    if page.kind == "consent":
        return {"consent": {"yes": True, "no": False}.get(form.only("consent"))}
    if page.kind == "device":
        return {"device": True}
    return {asked.name: asked.question.read(asked, form) for asked in page.asked}


def check_answers(
    page: Page, given: Mapping[str, Any]
) -> tuple[dict[str, JsonValue], dict[str, BadAnswer]]:
    """The answers as they are stored, and the faults, both by `Asked.name`.

    Store the page only if there are no faults. Names that the page does not ask are dropped, and
    so are questions that the answers above them do not call for. A reader of forms that cannot
    make out an answer gives a `BadAnswer` in its place.
    """
    answers: dict[str, JsonValue] = {}
    faults = {}
    for asked in page.asked:
        if asked.follows and not is_put(page, asked, answers):
            continue
        try:
            if isinstance(value := given.get(asked.name), BadAnswer):
                raise value
            answers[asked.name] = asked.question.clean(value)
        except BadAnswer as fault:
            faults[asked.name] = fault
    return answers, faults


class Meaning(Frozen):
    """One stored answer, with the positions undone."""

    name: str
    question: str
    kind: str
    role: Role | None
    about: str | None
    """The role of the stimulus that an `each` question was about."""
    answer: JsonValue
    """As stored."""
    value: JsonValue
    """As stored, except that a pick's side becomes that stimulus's role."""
    status: Status
    score: float | None
    """From 0 to 1, and 0 if time ran out. None without a key, and if skipped or not asked."""
    own_key: JsonValue
    """The trial's key for this question alone."""

    @property
    def correct(self) -> bool | None:
        """Mind `Page.null` before averaging."""
        return None if self.score is None else self.score == 1


def decode(
    page: Page, answers: Mapping[str, JsonValue], timed_out: bool = False
) -> tuple[Meaning, ...]:
    """What each answer on this page means. A name that `answers` lacks was not asked."""
    roles: dict[object, str] = {shown.side: shown.role for shown in page.shown}
    meanings = []
    for asked in (*page.asked, *page.unasked):
        question, answer, key = asked.question, answers.get(asked.name), key_of(page, asked)
        status: Status = "answered"
        if answer is None:
            status = "timed_out" if timed_out else "skipped"
            status = status if asked.name in answers else "not_asked"
        score = None
        if key is not None and status in ("answered", "timed_out") and not question.is_void(answer):
            score = 0.0 if answer is None else question.credit(answer, key)
        meanings.append(
            Meaning(
                name=asked.name,
                question=question.id,
                kind=question.kind,
                role=question.role,
                about=roles.get(asked.side),
                answer=answer,
                value=roles.get(answer, answer) if question.picks_stimulus else answer,
                status=status,
                score=score,
                own_key=asked.key,
            )
        )
    return tuple(meanings)


def in_words(asked: Asked, value: JsonValue, language: str) -> list[str]:
    """An answer or a key as its participant reads it. A mark on a picture has no words."""
    labels = {option.value: option.label for option in asked.options}
    if isinstance(value, list):
        return [label for item in value for label in in_words(asked, item, language)]
    if isinstance(value, dict):
        rows = ((row.label, value[row.value]) for row in asked.rows if row.value in value)
        return [
            f"{row}: {said}" for row, point in rows for said in in_words(asked, point, language)
        ]
    if isinstance(value, int | float) and not labels:
        return [write_number(value, language)]
    if isinstance(value, str) and asked.question.free_text:
        return [value]
    # A null trial's key may be no option, and is not for participants to read.
    return [labels[str(value)]] if str(value) in labels else []


def key_of(page: Page, asked: Asked) -> JsonValue:
    """What this question is scored against here, in the terms of its answers. None if nothing."""
    question, key = asked.question, asked.key
    if key is None and question.correct is not None:
        return question.read_key(question.correct)
    if not question.one_choice:
        return None if key is None else question.read_key(key)
    if key is None and question.role == "judgement" and not question.each:
        key = page.key
    if not question.picks_stimulus:
        return key
    return next((shown.side for shown in page.shown if shown.role == key), key)
