"""The study file's tables that say what happens in which order: arms, blocks and pages."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, StrictBool, model_validator

from rightreason.study.base import Frozen, Line, Name, Prose
from rightreason.study.conditions import Conditional
from rightreason.study.spec.stimuli import PLAIN

PlayerControl = Literal["seek", "solo", "enlarge", "slider"]
MOST_STEPS = 8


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


class Step(Frozen):
    """One page of a trial. It is passed by if none of its questions is put to the person."""

    view: Name | dict[Name, Name] | None = None
    """One view, or one for each arm. By default the block's."""
    stimuli: bool = True
    """false leaves the trial's stimuli off this page."""
    shows: Name | None = None
    """A `probe` of the step before. The test that was chosen there takes the stimuli's place."""
    text: Prose | dict[Name, Prose] = ""
    """Markdown shown under the trial's own text: one text, or one for each arm."""
    questions: tuple[Name, ...] = Field((), max_length=50)
    time_limit: float | None = Field(None, ge=1, le=3_600)
    """The seconds allowed, in place of the trial's or the block's."""

    @model_validator(mode="before")
    @classmethod
    def _a_test_replaces_the_stimuli(cls, given: Any) -> Any:
        return (
            {"stimuli": False, **given} if isinstance(given, dict) and "shows" in given else given
        )


def _steps_stand_for_questions(schema: dict[str, Any]) -> None:
    """An editor checks the file as it is written, before the steps fill `questions` in."""
    schema["required"].remove("questions")
    schema |= {"if": {"not": {"required": ["steps"]}}, "then": {"required": ["questions"]}}


class Block(Conditional):
    """A run of trials with the same questions."""

    model_config = ConfigDict(json_schema_extra=_steps_stand_for_questions)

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
    """Asked in every trial. It is required, unless there are `steps`: then leave it out."""
    steps: tuple[Step, ...] = Field((), max_length=MOST_STEPS)
    """The pages of each trial. Each is stored before the next is sent, and cannot be changed."""
    after: tuple[Name, ...] = Field((), max_length=50)
    """Asked once, on a page after the trials."""
    checks: tuple[Name, ...] = Field((), max_length=10)
    """Attention checks, each on a page of its own, spread among the trials."""
    feedback: bool = False
    """Once a trial's answers are stored, show whether they were right, and what happened next."""
    time_limit: float | None = Field(None, ge=1, le=3_600)
    """The seconds allowed for each trial, or for each of its steps."""
    controls: tuple[PlayerControl, ...] = ()
    """What a participant may do with the stimuli, beside playing them."""
    levels: dict[Name, Name] = Field({})
    """This block's level of each within-subject factor."""

    @model_validator(mode="before")
    @classmethod
    def _lessons_are_practice(cls, given: Any) -> Any:
        is_lesson = isinstance(given, dict) and given.get("lesson") is True
        return {"practice": True, "feedback": True, **given} if is_lesson else given

    @model_validator(mode="before")
    @classmethod
    def _asks_what_its_steps_do(cls, given: Any) -> Any:
        """So whatever concerns a whole trial need not know of steps."""
        steps = given.get("steps") if isinstance(given, dict) else None
        if not isinstance(steps, list | tuple):
            return given
        lists = (step.get("questions") for step in steps if isinstance(step, dict))
        names = [name for each in lists if isinstance(each, list | tuple) for name in each]
        return {"questions": names, **given} if names else given

    @property
    def pages(self) -> tuple[Step, ...]:
        """Of each trial: its steps, or else one."""
        return self.steps or (Step(questions=self.questions),)

    @property
    def gives_view(self) -> bool:
        return bool(self.rotate) or self.view != PLAIN

    def views(self, arm: str) -> tuple[str, ...]:
        """The views under which this arm's trials count: the block's, or else its steps' last."""
        if not self.is_for(arm):
            return ()
        own = (view for step in reversed(self.steps) for view in self.views_in(step, arm))
        last = None if self.gives_view else next((view for view in own if view != PLAIN), None)
        return self.rotate or (last or _view_for(self.view, arm),)

    def views_in(self, step: Step, arm: str) -> tuple[str, ...]:
        """Those that this arm can meet on one page."""
        if not (step.stimuli and self.is_for(arm)):
            return ()
        return (not step.view and self.rotate) or (_view_for(step.view or self.view, arm),)

    def view_in(self, step: Step, arm: str, dealt: str) -> str | None:
        """What one page shows, in a trial that counts under the view `dealt`."""
        views = self.views_in(step, arm)
        return dealt if dealt in views else next(iter(views), None)

    def all_views(self, arm: str) -> tuple[str, ...]:
        """Those of `views`, and of every step."""
        shown = (view for step in self.steps for view in self.views_in(step, arm))
        return tuple(dict.fromkeys((*shown, *self.views(arm))))


def _view_for(view: str | dict[str, str], arm: str) -> str:
    return view if isinstance(view, str) else view.get(arm, PLAIN)


class StandalonePage(Text, Conditional):
    """A page without stimuli: instructions, a comprehension check, demographics."""

    id: Name
    at: Literal["start", "end"] = "start"
    """ "start" is before the first block, and "end" after the last."""
    title: Prose = ""
    questions: tuple[Name, ...] = Field((), max_length=100)
