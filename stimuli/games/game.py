"""What rightreason needs from a game, and from one run of it. A kind of game has both."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.games.cues import Hinting
from rightreason.stimuli.games.layout import Floats, ObservationLayout

Screen = NDArray[np.uint8]
"""RGB, [height, width, 3]."""
Mask = NDArray[np.bool_]
"""For each action, whether it may be taken."""


class Game(Protocol):
    is_short: ClassVar[bool]
    """A game is often shorter than a clip, which then goes on with the next seed's."""
    opening_seconds: ClassVar[int]
    """Spent drawing the field."""
    has_points_against: ClassVar[bool]
    """A reward below zero is a loss, as in Pong, and no cost of moving."""
    edit_draws: ClassVar[int]
    """How often to try an edit. More than once if it picks its own place or distance."""
    is_dark: ClassVar[bool]
    """Light alone shows on its screen."""

    @property
    def actions(self) -> int: ...
    @property
    def action_names(self) -> list[str]: ...
    @property
    def bounds(self) -> Floats | None:
        """The lowest and the highest of continuous actions."""

    @property
    def shape(self) -> tuple[int, int]:
        """The screen's height and width."""

    @property
    def frame_rate(self) -> float: ...
    @property
    def frames_a_decision(self) -> float: ...
    @property
    def stride(self) -> int:
        """A video shows one frame of this many."""

    @property
    def layout(self) -> ObservationLayout: ...
    @property
    def frame_layout(self) -> ObservationLayout:
        """Of what a saliency method changes: the observation, or the newest of its frames."""

    @property
    def on_screen(self) -> bool:
        """A map is drawn on the screen, and needs no panel beside it."""

    @property
    def on_objects(self) -> bool:
        """A feature's score is drawn round its object, and needs no panel either."""

    @property
    def blue(self) -> bool:
        """A blue overlay would vanish against the background."""

    @property
    def canvas(self) -> tuple[object, ...]:
        """Agents in one game can show each other's maps if this is the same."""

    def placed(self, scores: Floats) -> Floats:
        """A map as it is drawn, with places of equal size."""

    def unneeded(self) -> Mapping[str, tuple[slice, slice]]:
        """Where the agent sees each thing that good play does not depend on."""

    def start(self, seed: int) -> "Simulator": ...


class Simulator(Protocol):
    """One game as an agent meets it. Call `look` and `act` in turn; a deep copy forks."""

    choices: np.random.Generator
    """The agent's own source of chance."""
    score: float
    checksum: int
    """Of the game so far, where it might not repeat."""
    frames: int
    """How long the last decision lasted."""
    screen: Screen
    timed_out: bool
    edited_at: int | None
    """How many decisions came before the last edit."""

    @property
    def over(self) -> bool: ...
    @property
    def allowed(self) -> Mask | None:
        """For the coming decision. None where the game gives no mask."""

    @property
    def is_in_play(self) -> bool: ...

    def info(self) -> Mapping[str, Any]:
        """Its "ram", its "lives" and the last decision's "places", if it has them."""

    def look(self) -> NDArray[Any]:
        """What the agent now sees."""

    def as_observation(self, looks: NDArray[Any]) -> Floats:
        """A batch of looks, as a network takes it."""

    def render(self) -> Screen: ...

    def act(self, action: Any, film: list[Screen] | None = None) -> float:
        """Return the reward. `film` collects the frames up to, not with, the next decision's."""

    def random_action(self) -> Any: ...

    def reseed(self, seed: int) -> None:
        """From here on, chance is another seed's."""

    def edits(self) -> Mapping[str, Any]:
        """The game's own, by name."""

    def edit(self, edit: Any, random: np.random.Generator, hinting: Hinting) -> Hinting:
        """Return the hints as the edit leaves them."""
