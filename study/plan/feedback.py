"""The page that follows a trial's stored answers: feedback, or word of what the time limit did."""

from collections.abc import Mapping

from pydantic import JsonValue

from rightreason.study.base import Frozen
from rightreason.study.plan.answers import decode, key_of
from rightreason.study.plan.pages import Asked, Page
from rightreason.study.questions.click import Point, Region, regions
from rightreason.study.spec.study import Study
from rightreason.study.text.language import write_number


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


def feedback_page(
    study: Study, trial: Page, answers: Mapping[str, JsonValue], timed_out: bool
) -> FeedbackPage:
    """Without feedback it tells nothing of the answers, and only holds back the next clock."""
    facts = {name: getattr(trial, name) for name in ("id", "title", "block", "practice", "trial")}
    notes = ["timed_out"] if timed_out else []
    if (timed_out or trial.feedback is None) and any(each is not None for each in answers.values()):
        notes.append("answers_kept")
    if trial.feedback is None:
        return FeedbackPage(kind="feedback", notes=notes, **facts)
    scores = {meaning.name: meaning.score for meaning in decode(trial, answers, timed_out)}
    return FeedbackPage(
        kind="feedback",
        notes=notes,
        text=trial.feedback.text,
        legend=trial.feedback.legend,
        shown=trial.feedback.shown or trial.shown,
        continues=bool(trial.feedback.shown),
        controls=[control for control in trial.controls if control != "slider"],
        verdicts=[
            _verdict(study, trial, asked, answers[asked.name], scores[asked.name] or 0)
            for asked in trial.asked
            if asked.name in answers
            and asked.question.role != "attention"
            and key_of(trial, asked) is not None
        ],
        **facts,
    )


def _verdict(study: Study, trial: Page, asked: Asked, answer: JsonValue, score: float) -> Verdict:
    outcome = "right" if score == 1 else "partly" if score else "wrong"
    word = "feedback_unanswered" if answer is None else f"feedback_{outcome}"
    key = key_of(trial, asked)
    if asked.question.marks_point:
        side = asked.side or trial.shown[0].side
        return Verdict(text=asked.text, word=word, side=side, point=answer, regions=regions(key))
    labels = {option.value: option.label for option in asked.options}

    def labelled(value: JsonValue) -> list[str]:
        if isinstance(value, list):
            return [label for item in value for label in labelled(item)]
        if isinstance(value, int | float) and not labels:
            return [write_number(value, study.language)]
        # A null trial's key may be no option, and is not for participants to read.
        return [labels[str(value)]] if str(value) in labels else []

    return Verdict(text=asked.text, word=word, given=labelled(answer), right=labelled(key))
