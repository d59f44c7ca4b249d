"""People watch an agent, and then walk the route that it will take in a new level."""

from collections.abc import Collection, Mapping

from rightreason.study.problem import Problem, Problems, unknown
from rightreason.study.questions.base import Question
from rightreason.study.questions.route import Route
from rightreason.study.spec.flow import Block
from rightreason.study.spec.trials import Trial

COURSE = "course"
"""A trial's fact: whether the agent outscores its rival in the level, or else its first move."""


class DemonstrationTrial(Trial):
    form = "a demonstration"
    takes = ("count", "donor", "rival", "demonstration")
    screened_fact = COURSE
    may_name_group = True

    @property
    def found(self) -> dict[str, str]:
        return {str(self.demonstration): "route"}

    @property
    def lasting_keys(self) -> Collection[str]:
        """Its one level, and who is ahead there, would go as well with any other clip."""
        return (*self.found, COURSE) if self.rival and self.count == 1 else ()

    @property
    def procedure_sentence(self) -> str:
        return (
            "After watching an agent, participants <are/were> shown a new level, and "
            "<make/made> the moves that they <expect/expected> of it there."
        )

    def block_problems(
        self, block: Block, arms: tuple[str, ...], asked: Mapping[str, Question]
    ) -> Problems:
        key, name = f"{self.where}.demonstration", str(self.demonstration)
        if self.rival == self.agent:
            yield Problem(f"{self.where}.rival", "is the agent itself. Name another.")
        if name not in asked:
            yield from unknown(key, "question in its block called", [name], asked)
        elif not isinstance(route := asked[name], Route) or route.is_tutorial:
            yield Problem(key, "needs a question of the kind `route` without a level of its own.")
