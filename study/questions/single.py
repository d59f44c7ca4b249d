from typing import Literal

from rightreason.study.questions.base import UNSURE, OneChoice


class Single(OneChoice):
    """Choose one option. The answer is its value."""

    kind: Literal["single"]

    @property
    def undecided(self) -> tuple[str, ...]:
        return (UNSURE,) if UNSURE in self.values else ()

    def chance(self, stimuli: int) -> float | None:
        choices = len(self.values) - len(self.undecided)
        return 1 / choices if choices else None
