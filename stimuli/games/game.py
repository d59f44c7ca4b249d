"""What rightreason needs from a game, and from one run of it."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Screen = NDArray[np.uint8]
"""RGB, [height, width, 3]."""
Mask = NDArray[np.bool_]
"""For each action, whether it may be taken."""


class Game(Protocol):
    @property
    def actions(self) -> int: ...
    @property
    def action_names(self) -> list[str]: ...
    @property
    def shape(self) -> tuple[int, int]:
        """The screen's height and width."""

    @property
    def frame_rate(self) -> float: ...
    @property
    def stride(self) -> int:
        """A video shows one frame of this many."""


class Simulator(Protocol):
    """One game as an agent meets it. Call `observe` and `act` in turn; a deep copy forks."""

    choices: np.random.Generator
    """The agent's own source of chance."""
    score: float
    checksum: int
    """Of the game so far, where it might not repeat."""
    frames: int
    """How long the last decision lasted."""
    screen: Screen
    advice: int | None
    hint: int | None

    @property
    def over(self) -> bool: ...
    @property
    def allowed(self) -> Mask | None:
        """For the coming decision. None where the game gives no mask."""

    @property
    def lives(self) -> int: ...
    @property
    def ram(self) -> NDArray[np.uint8]: ...

    @staticmethod
    def observe(games: Any) -> NDArray[np.float32]:
        """What the agent now sees in each of several games."""

    def act(self, action: Any, film: list[Screen] | None = None) -> float:
        """Return the reward. `film` collects the frames up to, not with, the next decision's."""

    def random_action(self) -> Any: ...
