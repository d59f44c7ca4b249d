"""A trial's later step, fitted to the steps that its participant has taken."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import JsonValue

from rightreason.study.plan.answers import decode, in_words
from rightreason.study.plan.pages import Page, Recalled
from rightreason.study.spec.study import Study


class Taken(NamedTuple):
    """A page of a trial, with its stored answers."""

    page: Page
    answers: dict[str, JsonValue]
    timed_out: bool


def resumed(study: Study, page: Page, taken: Sequence[Taken]) -> Page:
    if not taken:
        return page
    given: dict[str, list[JsonValue]] = {name: [] for name in page.given}
    recalled = []
    for earlier, answers, _ in taken:
        for meaning in decode(earlier, answers):
            given[meaning.question].append(meaning.value)
        for asked in (each for each in earlier.asked if each.name in answers):
            if (answer := answers[asked.name]) is None:
                recalled.append(Recalled(text=asked.text, said=[study.word("feedback_unanswered")]))
            elif said := in_words(asked, answer, study.language):
                recalled.append(Recalled(text=asked.text, said=said))
    seen = {shown.clip for each in taken if not each.timed_out for shown in each.page.shown}
    fitted = {
        "resumes": True,
        "given": given,
        "recalled": tuple(recalled),
        "watched": seen.issuperset(shown.clip for shown in page.shown),
        # A trial that has begun goes on, whatever was answered in it.
        "show_if": (),
    }
    return page.model_copy(update=fitted)
