"""What the survey gets back from the database."""

from dataclasses import dataclass, field
from enum import StrEnum

from rightreason.db.fieldwork.versions import Version
from rightreason.study.plan.pages import Page
from rightreason.study.questions.base import BadAnswer
from rightreason.study.spec.fielding import Ending, Exit


class Refusal(StrEnum):
    """Why a newcomer was not let in. Nothing is stored about them."""

    FULL = "full"
    PAUSED = "paused"
    CLOSED = "closed"
    BUSY = "busy"
    BAD_ID = "bad_id"
    BAD_LINK = "bad_link"


@dataclass(frozen=True, slots=True)
class Visit:
    """Where one participant stands. It has either a page, or an ending and its exit."""

    token: str
    participant: str
    """The pseudonym that exports use."""
    version: Version
    arm: str | None
    step: int
    """How many submissions are stored. Submit it back with the page's answers."""
    position: int
    """How many pages are done, out of `total`."""
    total: int
    tries: int
    """Wrong tries so far at this comprehension page."""
    page: Page | None
    next_clips: tuple[str, ...]
    """The files on the following page, if that is known yet, for the browser to preload."""
    ending: Ending | None
    exit: Exit | None
    seconds_left: float | None = None
    """Of this page's time limit."""


@dataclass(frozen=True, slots=True)
class Submitted:
    visit: Visit | None
    """Where the participant stands now; None if the token is unknown or withdrawn."""
    stored: bool = False
    """False, without faults, if this step was not the one awaited."""
    faults: dict[str, BadAnswer] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class FilledIn:
    """What became of answers to a page that was already stored as timed out."""

    visit: Visit | None
    stored: bool = False
    """Some of them were added."""
    answered: bool = False
    """The page holds answers now, from these or from earlier ones."""
    all_stand: bool = False
    """None of them gave way to an earlier answer."""
