"""The study file's tables about running it. Changing them makes no new version."""

from typing import Literal, get_args
from urllib.parse import quote

from pydantic import Field

from rightreason.study.base import Frozen, Line, Name, digest
from rightreason.study.text.words import fill

Ending = Literal["completed", "no_consent", "failed_check", "unsuitable_device", "full", "closed"]
ENDINGS: tuple[Ending, ...] = get_args(Ending)

ID_PARAMETERS = {"prolific": "PROLIFIC_PID", "sona": "id", "generic": "id", "classroom": "link"}
PROLIFIC_EXIT = "https://app.prolific.com/submissions/complete?cc={code}"


class Fielding(Frozen):
    """How many people take part, and how long a place is held."""

    target: int | None = Field(None, ge=1, le=1_000_000)
    """Participants wanted, over all arms. Without it the study never fills."""
    expiry_minutes: float = Field(30, gt=0, le=60 * 24 * 90)
    """A place is given out again after this long without a submitted page."""
    arrivals_per_minute: int = Field(3_000, ge=1)
    """New arrivals beyond this rate are asked to come back."""
    max_arrivals: int = Field(100_000, ge=1)
    """The study counts as full after this many arrivals, whatever became of them."""


class Exit(Frozen):
    code: str
    """Empty where the recruiter has no code for this ending."""
    url: str | None
    please_return: bool = False
    """Whether to ask for the submission to be returned. Prolific pays any that waits 21 days."""


class Recruiter(Frozen):
    """Where participants come from, and where they go back to."""

    kind: Literal["none", "prolific", "sona", "generic", "classroom"] = "none"
    id_parameter: Line | None = None
    """The entry link's parameter that holds the recruiter's id for a person."""
    exit_url: Line | None = None
    """Where people go back to. {code} and {id} are filled in. SONA's is for "completed" only."""
    exit_urls: dict[Ending, Line] = Field({})
    """Exit links for single endings, in place of `exit_url`."""
    codes: dict[Ending, Line] = Field({})
    """The code for each ending. One that is left out is made from `secret`; Prolific gets none."""
    secret: Line | None = None
    """Random text that `init` writes. Without it, codes are made from the seed and title alone."""

    @property
    def parameter(self) -> str | None:
        """The entry link's parameter with the person's id, if this recruiter gives one."""
        return self.id_parameter or ID_PARAMETERS.get(self.kind)

    def exit(self, ending: Ending, recruiter_id: str | None, seed: int, title: str) -> Exit:
        """The code and the link for someone who leaves the study with this seed and title."""
        please_return = self.kind == "prolific" and ending != "completed"
        template = self.exit_template(ending)
        if please_return and ending not in self.codes and template == PROLIFIC_EXIT:
            # Prolific would take a code that it does not know as a claim to have finished.
            return Exit(code="", url=None, please_return=True)
        source = (self.secret,) if self.secret else (seed, title)
        code = self.codes.get(ending) or digest(*source, ending)[:8].upper()
        values = {"code": quote(code, safe=""), "id": quote(recruiter_id or "", safe="")}
        url = fill(template, values) if template else None
        return Exit(code=code, url=url, please_return=please_return)

    def exit_template(self, ending: Ending) -> str | None:
        if ending in self.exit_urls:
            return self.exit_urls[ending]
        if self.kind == "sona" and ending != "completed":
            return None  # Following SONA's link grants the credit.
        return self.exit_url or (PROLIFIC_EXIT if self.kind == "prolific" else None)


class Payment(Frozen):
    """Who is paid what. Being paid and being analysed are separate."""

    currency: Line = "GBP"
    base: float = Field(0, ge=0)
    """What the recruiter pays for finishing."""
    bonus_per_correct: float = Field(0, ge=0)
    """Added for each right judgement outside practice."""
    max_bonus: float | None = Field(None, ge=0)
    max_failed_attention: int = Field(1, ge=0)
    """Someone who fails more attention checks is listed for review, not for approval."""


TRIAL_MEASURES = ("replays", "seconds", "coverage", "stalls", "hidden_seconds")


class BlockRule(Frozen):
    """Leaves one block's answers out, and keeps the person's others."""

    sum_of: tuple[Name, ...] = Field(min_length=1, max_length=50)
    """What to add up: "replays", "seconds", "coverage", "stalls" or "hidden_seconds" over the
    block's trials, or all the person's answers to a question whose answer is a number."""
    at_least: float
    """The smallest sum that is kept. Someone with nothing to add up is kept too."""


class Exclusions(Frozen):
    """Rules that flag people for the analysis to leave out. Nobody is deleted."""

    max_failed_attention: int | None = Field(None, ge=0)
    """Flag whoever fails more attention checks."""
    min_seconds: float | None = Field(None, ge=0)
    """Flag whoever finishes the study faster."""
    min_trial_seconds: float | None = Field(None, ge=0)
    """Flag whoever's median trial is faster."""
    min_coverage: float | None = Field(None, ge=0, le=1)
    """Flag whoever plays a smaller share of the videos, on average."""
    max_hidden_seconds: float | None = Field(None, ge=0)
    """Flag whoever has the tab hidden for longer, in all."""
    max_stalls: int | None = Field(None, ge=0)
    """Flag whoever's videos stall more often, in all."""
    late: bool = False
    """Flag whoever finishes after their place expired."""
    blocks: dict[Name, BlockRule] = Field({}, max_length=50)
    """A rule for each of these blocks, which covers its trials and its `after` questions."""

    @property
    def flag_anyone(self) -> bool:
        """Whether any rule covers the whole study."""
        return self != Exclusions(blocks=self.blocks)
