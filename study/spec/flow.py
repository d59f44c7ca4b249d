"""The study file's tables that say what happens in which order: arms, blocks and pages."""

from typing import Any, Literal

from pydantic import Field, StrictBool, model_validator

from rightreason.study.base import Frozen, Line, Name, Prose
from rightreason.study.conditions import Conditional
from rightreason.study.spec.stimuli import PLAIN

PlayerControl = Literal["seek", "solo", "enlarge", "slider"]


class Text(Frozen):
    text: Prose = ""
    """Markdown. A loaded study holds the content of `file` here."""
    file: Line | None = None
    """A Markdown file, relative to the study, in place of `text`."""


class Consent(Text):
    version: Line = "1"
    """Stored with each participant's decision. Change it when the text changes."""


class Device(Frozen):
    """What a participant's device must manage."""

    check: bool = True
    """Play a test clip before randomisation."""
    min_width: int = Field(0, ge=0, le=4_000)
    """The narrowest window allowed, in CSS pixels."""
    min_height: int = Field(0, ge=0, le=4_000)
    """The lowest window allowed, in CSS pixels."""
    watch: float = Field(0.9, ge=0, le=1)
    """The share of each video that must be played before the answers unlock."""


class Arm(Frozen):
    """A between-subject condition."""

    name: Name
    description: Prose = ""
    """For reports. Participants never see it."""


class Block(Conditional):
    """A run of trials with the same questions."""

    name: Name
    title: Prose = ""
    """The heading of the block's first and last page."""
    intro: Prose | dict[Name, Prose] = ""
    """Markdown for a page before the trials: one text, or one for each arm."""
    trials: tuple[Name, ...] = Field((), max_length=1_000)
    """The trials' ids. By default, all that no practice block uses and that the questions fit."""
    draw: int | None = Field(None, ge=1)
    """Give each person this many of the trials, so that all are used equally often."""
    view: Name | dict[Name, Name] = PLAIN
    """How the stimuli are shown: one view, or one for each arm."""
    rotate: tuple[Name, ...] = Field((), max_length=12)
    """In place of `view`: views that take turns over the trials, counterbalanced over people."""
    order: Literal["balanced", "shuffled", "fixed"] = "balanced"
    """ "balanced" gives a random order to some people and its reverse to as many others."""
    counterbalance: bool = False
    """The blocks with this set swap positions from person to person, in a Latin square."""
    practice: bool = False
    """Answers are stored, but neither analysed nor rewarded."""
    lesson: StrictBool = False
    """Practice with feedback that teaches each view: its `lesson` stands above the stimuli."""
    questions: tuple[Name, ...] = Field(min_length=1, max_length=50)
    """Asked in every trial."""
    after: tuple[Name, ...] = Field((), max_length=50)
    """Asked once, on a page after the trials."""
    checks: tuple[Name, ...] = Field((), max_length=10)
    """Attention checks, each on a page of its own, spread among the trials."""
    feedback: bool = False
    """Once a trial's answers are stored, show whether they were right, and what happened next."""
    time_limit: float | None = Field(None, ge=1, le=3_600)
    """The seconds allowed for each trial."""
    controls: tuple[PlayerControl, ...] = ()
    """What a participant may do with the stimuli, beside playing them."""
    levels: dict[Name, Name] = Field({})
    """This block's level of each within-subject factor."""

    @model_validator(mode="before")
    @classmethod
    def _lessons_are_practice(cls, given: Any) -> Any:
        is_lesson = isinstance(given, dict) and given.get("lesson") is True
        return {"practice": True, "feedback": True, **given} if is_lesson else given

    def views(self, arm: str) -> tuple[str, ...]:
        """The views that this arm meets here."""
        if not self.is_for(arm):
            return ()
        return self.rotate or (
            self.view if isinstance(self.view, str) else self.view.get(arm, PLAIN),
        )


class StandalonePage(Text, Conditional):
    """A page without stimuli: instructions, a comprehension check, demographics."""

    id: Name
    at: Literal["start", "end"] = "start"
    """ "start" is before the first block, and "end" after the last."""
    title: Prose = ""
    questions: tuple[Name, ...] = Field((), max_length=100)
