"""The study file's trials."""

from pydantic import Field

from rightreason.study.base import Frozen, Line, Name, Prose

OUTCOMES = ("copes", "fails")
"""The keys of a trial that ends on an edit."""


class Stimulus(Frozen):
    """A video or an image of your own."""

    role: Name = "stimulus"
    """What this stimulus is, in the key and the exports. Participants never see it."""
    file: Line
    """The file for the plain view, relative to the study."""
    views: dict[Name, Line] = Field({})
    """The file for each other view."""


class Moment(Frozen):
    """A chosen stretch of one game."""

    seed: int = Field(ge=0, lt=2**31)
    """The game's seed."""
    start: int = Field(0, ge=0, le=100_000)
    """The decision at which the clip starts."""


class Trial(Frozen):
    """One stimulus or a pair. Give `pair`, or `agent`, or `stimuli`."""

    id: Name
    pair: Name | None = None
    """One of [[pairs]]. With `stimuli`, any name that groups trials of the same models."""
    agent: Line | None = None
    """A single agent to show."""
    stimuli: tuple[Stimulus, ...] = Field((), max_length=2)
    """One or two files of your own."""
    key: Line | None = None
    """The right answer: a role for a pair of files, an option's value for a single stimulus."""
    null: bool = False
    """Neither of your two files is the right answer."""
    count: int = Field(1, ge=1, le=200)
    """Make this many trials from different games, named ID-1, ID-2 and so on."""
    moments: tuple[Moment, ...] = Field((), max_length=2)
    """One chosen moment for each agent, in place of matched ones."""
    edits: tuple[Line, ...] = Field((), max_length=50)
    """With `agent`: each clip ends on one of these edits, and the key is "copes" or "fails"."""
    donor: Line | None = None
    """The agent whose maps a sham view shows. By default the study's other agents take turns."""
    text: Prose = ""
    """Markdown shown above the stimuli."""
    levels: dict[Name, Name] = Field({})
    """This trial's level of each within-subject factor."""

    @property
    def size(self) -> int:
        """How many stimuli the trial shows."""
        return len(self.stimuli) or (1 if self.agent else 2)

    @property
    def ids(self) -> tuple[str, ...]:
        if self.count == 1:
            return (self.id,)
        return tuple(f"{self.id}-{number}" for number in range(1, self.count + 1))
