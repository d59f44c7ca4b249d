"""What an edit works on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rightreason.stimuli.games.atari.catalogue import AtariGame
from rightreason.stimuli.games.cues import Box, Cue
from rightreason.study.errors import UserError

Ram = Sequence[int]
Objects = dict[str, list[Box]]
"""The screen boxes of each object. One that is off the screen has none."""


class Refused(UserError):
    """The game cannot hold this edit at this moment. The message says why.

    Example:
        >>> str(rightreason.Refused("The ball is not in play."))
        'The ball is not in play.'
    """


@dataclass
class Scene:
    """A draft of the game's state. It takes effect only if the edit returns.

    Example:
        >>> def no_lives(scene: rightreason.Scene):
        ...     scene.ram[57] = 0
    """

    game: AtariGame
    rows: tuple[int, int]
    """The screen rows that the agent sees."""
    ram: bytearray
    dial: int
    """The paddle controller's resistance. A game overwrites its paddle's place from this."""
    cue: Cue | None
    reliability: float
    """The chance that a hint is true."""
    random: np.random.Generator

    def choose(self, options: Sequence[int], otherwise: str) -> int:
        """One of `options` at random. Without any, the edit is refused for the given reason."""
        if not options:
            raise Refused(otherwise)
        return options[int(self.random.integers(len(options)))]

    def place(self, what: str, wanted: int | None, now: int, span: range, reach: range) -> int:
        """`wanted` if it is within `span`, or else a place in `span` that is `reach` from `now`."""
        if wanted is None:
            near = [place for place in span if abs(place - now) in reach]
            return self.choose(near, f"There is no room to move the {what}.")
        if wanted not in span:
            raise Refused(f"The {what} must stay from {span[0]} to {span[-1]}, not at {wanted}.")
        return wanted


Edit = Callable[[Scene], None]
"""Changes the scene, or raises `Refused`. Its docstring's first line tells readers what it does."""
