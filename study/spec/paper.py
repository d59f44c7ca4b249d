"""The study file's words for the paper. Changing them makes no new version."""

from pydantic import Field

from rightreason.study.base import Frozen, Line, Name


class Paper(Frozen):
    """What the paper, the report and the preregistration call things. Participants see none."""

    environment: Line | None = None
    """Sentences that name the game and say what an agent must do in it."""
    agents: Line | None = None
    """Sentences that say what the agents are, and how they were trained."""
    stimuli: Line | None = None
    """Sentences that say what your own files show."""
    ethics: Line | None = None
    """A sentence that names who approved the study."""
    references: tuple[Line, ...] = Field((), max_length=50)
    """The works that these sentences cite, each as it should be printed."""
    arms: dict[Name, Line] = Field({}, max_length=50)
    """A short label for each arm. One label serves an arm and a view of the same name."""
    views: dict[Name, Line] = Field({}, max_length=51)
    """A short label for each view."""
    blocks: dict[Name, Line] = Field({}, max_length=50)
    """A short label for each block."""
    levels: dict[Name, Line] = Field({}, max_length=500)
    """A short label for each level of [factors]."""
    pools: dict[Line, tuple[Name, ...]] = Field({}, max_length=50)
    """Labels for what a contrast pools, such as { "with maps" = ["a-maps", "b-maps"] }."""
    outcomes: dict[Name, Line] = Field({}, max_length=500)
    """What a question, a scale or a built-in outcome measures, such as "trust in the agent"."""

    def label(self, factor: str, name: str) -> str:
        """Of one level of "arm", "view", "block" or a factor of the study's own."""
        arms, views = self.views | self.arms, self.arms | self.views
        by_factor = {"arm": arms, "view": views, "block": self.blocks}
        return by_factor.get(factor, self.levels).get(name, name)
