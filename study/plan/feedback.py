"""The page that follows a trial's stored answers: feedback, or word of what the time limit did."""

from collections.abc import Sequence

from pydantic import JsonValue

from rightreason.study.base import Frozen
from rightreason.study.plan.answers import decode, in_words, key_of
from rightreason.study.plan.pages import Asked, Page
from rightreason.study.plan.steps import Taken
from rightreason.study.questions.click import Point, Region, regions
from rightreason.study.spec.study import Study


class Verdict(Frozen):
    """How one answer fared, in the participant's terms."""

    text: str
    word: str
    """Which of the survey's words sums it up."""
    given: tuple[str, ...] = ()
    right: tuple[str, ...] = ()
    side: str | None = None
    point: Point | None = None
    regions: tuple[Region, ...] = ()


class FeedbackPage(Page):
    verdicts: tuple[Verdict, ...] = ()
    notes: tuple[str, ...] = ()
    """The survey's words for what the time limit did to the answers."""
    continues: bool = False
    """The stimuli show what happened next. Otherwise they are the trial's, to look at again."""


def feedback_page(study: Study, taken: Sequence[Taken]) -> FeedbackPage:
    """Without feedback it tells nothing of the answers, and only holds back the next clock."""
    trial, answers, timed_out = taken[-1]
    facts = {name: getattr(trial, name) for name in ("id", "title", "block", "practice", "trial")}
    notes = ["timed_out"] if timed_out else []
    if (timed_out or trial.feedback is None) and any(each is not None for each in answers.values()):
        notes.append("answers_kept")
    if trial.feedback is None:
        return FeedbackPage(kind="feedback", notes=notes, **facts)
    last_shown = next((step.page.shown for step in reversed(taken) if step.page.shown), ())
    return FeedbackPage(
        kind="feedback",
        notes=notes,
        text=trial.feedback.text,
        legend=trial.feedback.legend,
        shown=trial.feedback.shown or last_shown,
        continues=bool(trial.feedback.shown),
        controls=[control for control in trial.controls if control != "slider"],
        verdicts=[verdict for step in taken for verdict in _verdicts(study, step)],
        **facts,
    )


def _verdicts(study: Study, step: Taken) -> list[Verdict]:
    scores = {meaning.name: meaning.score for meaning in decode(*step)}
    return [
        _verdict(study, step.page, asked, step.answers[asked.name], scores[asked.name] or 0)
        for asked in step.page.asked
        if asked.name in step.answers
        and asked.question.role != "attention"
        and key_of(step.page, asked) is not None
    ]


def _verdict(study: Study, trial: Page, asked: Asked, answer: JsonValue, score: float) -> Verdict:
    outcome = "right" if score == 1 else "partly" if score else "wrong"
    is_blank = answer is None or asked.question.is_void(answer)
    word = "feedback_unanswered" if is_blank else f"feedback_{outcome}"
    key = key_of(trial, asked)
    if asked.question.marks_point:
        side = asked.side or trial.shown[0].side
        return Verdict(text=asked.text, word=word, side=side, point=answer, regions=regions(key))
    given, right = (
        asked.question.told(value, study.word) or in_words(asked, value, study.language)
        for value in (answer, key)
    )
    return Verdict(text=asked.text, word=word, given=given, right=right)
