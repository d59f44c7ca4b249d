"""One running game, which can be copied at any frame."""

import copy
import weakref
from collections import defaultdict
from typing import Any

import numpy as np
from ale_py import ALEInterface, ALEState
from numpy.typing import NDArray

from rightreason.stimuli.games.atari.catalogue import FRAMES_PER_SECOND, AtariGame, console
from rightreason.stimuli.games.game import Screen

NOOP = 0
MAX_IDLE_START = 30
MAX_FRAMES = 30 * 60 * FRAMES_PER_SECOND

# Loading a ROM costs as much as a thousand frames, so consoles are used again.
_spare_consoles: dict[str, list[tuple[ALEInterface, ALEState]]] = defaultdict(list)


def _borrow_console(rom: str, borrower: object) -> tuple[ALEInterface, ALEState]:
    """A console for as long as `borrower` lives, and its state at power-on."""
    try:
        spare = _spare_consoles[rom].pop()
    except IndexError:
        ale = console(rom)
        spare = ale, ale.cloneState(include_rng=True)
    weakref.finalize(borrower, _spare_consoles[rom].append, spare)
    return spare


class Emulator:
    """A new game after a random idle start. `copy.deepcopy` forks it."""

    def __init__(
        self, game: AtariGame, random: np.random.Generator, sticky: float = 0.0, pools: bool = True
    ) -> None:
        self.game = game
        self._kept_screens = 2 if pools or game.flickers else 1
        self.ale, power_on = _borrow_console(game.rom, self)
        self.ale.restoreState(power_on)
        self._joystick = [action.value for action in self.ale.getMinimalActionSet()]
        self.random = random
        self._sticky = sticky
        self._held = NOOP
        for _ in range(random.integers(MAX_IDLE_START)):
            self.ale.act(NOOP)
        # The screen is stale after a restore until a frame has run.
        self.ale.act(NOOP)
        self.screen: Screen = self.ale.getScreenRGB()
        self.previous_screen = self.screen

    def advance(self, action: int, frames: int = 1, film: list[Screen] | None = None) -> float:
        """Hold `action` for some frames, and return the reward. `film` collects the screens."""
        reward = 0.0
        for frame in range(frames):
            if not self._sticky or self.random.random() >= self._sticky:
                self._held = action
            reward += self.ale.act(self._joystick[self._held])
            if film is not None or frame >= frames - self._kept_screens:
                self.previous_screen, self.screen = self.screen, self.ale.getScreenRGB()
                if film is not None:
                    film.append(self.visible_screen(self.game.flickers))
        return reward

    def visible_screen(self, pooled: bool) -> Screen:
        """A copy of the screen; if `pooled`, the brighter of the last two at each pixel."""
        return np.maximum(self.screen, self.previous_screen) if pooled else self.screen.copy()

    @property
    def ram(self) -> NDArray[np.uint8]:
        return self.ale.getRAM()

    @property
    def lives(self) -> int:
        return self.ale.lives()

    @property
    def over(self) -> bool:
        return self.ale.game_over() or self.ale.getEpisodeFrameNumber() >= MAX_FRAMES

    def __deepcopy__(self, memo: dict[int, Any]) -> "Emulator":
        twin = copy.copy(self)
        twin.ale, _ = _borrow_console(self.game.rom, twin)
        twin.ale.restoreState(self.ale.cloneState(include_rng=True))
        twin.random = copy.deepcopy(self.random, memo)
        return twin
