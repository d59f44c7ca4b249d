"""Where a stimulus stands among those of its trial."""

from string import ascii_uppercase
from typing import NamedTuple

MOST_STIMULI = 6


class Position(NamedTuple):
    """Counted from 1 at the left, row by row, whichever way the study's language runs."""

    number: int
    among: int

    @property
    def letter(self) -> str:
        return ascii_uppercase[self.number - 1]

    @property
    def side(self) -> str:
        """Its name in stored answers: "only", "left" or "right", or among more "a" to "f"."""
        if self.among > 2:
            return self.letter.lower()
        return "only" if self.among == 1 else ("left", "right")[self.number - 1]


def positions(among: int) -> tuple[Position, ...]:
    return tuple(Position(number, among) for number in range(1, among + 1))


def sides(among: int) -> tuple[str, ...]:
    return tuple(position.side for position in positions(among))
