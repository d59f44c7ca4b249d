"""The Atari games. To add one, add a line to `GAMES`."""

import re
from dataclasses import dataclass

from ale_py import ALEInterface, AtariEnv, LoggerMode

from rightreason.study.errors import UserError, did_you_mean

SCREEN_SHAPE = (210, 160)
FRAMES_PER_SECOND = 60
PAPER_ROWS = (35, 195)


@dataclass(frozen=True)
class AtariGame:
    rom: str
    actions: int
    rows: tuple[int, int] = PAPER_ROWS
    """The screen rows that our own 80×80 networks see: the first, and one past the last."""
    flickers: bool = False
    """Some objects are drawn only on alternate frames."""
    blue: bool = False
    """A blue overlay would vanish against the background."""
    shape: tuple[int, int] = SCREEN_SHAPE
    frame_rate: float = FRAMES_PER_SECOND
    stride: int = 2

    @property
    def action_names(self) -> list[str]:
        return [name.lower() for name in console(self.rom).get_action_meanings()]


def console(rom: str) -> AtariEnv:
    ALEInterface.setLoggerMode(LoggerMode.Error)
    # ALE's own stickiness leaks the last action across a restore, so we apply ours.
    return AtariEnv(rom, frameskip=1, repeat_action_probability=0.0)


GAMES = {
    game.rom: game
    for game in (
        AtariGame("breakout", actions=4),
        AtariGame("pong", actions=6),
        AtariGame("space_invaders", actions=6, flickers=True),
        AtariGame("ms_pacman", actions=9, rows=(0, 176), flickers=True, blue=True),
        AtariGame("frostbite", actions=18, rows=(25, 185), flickers=True, blue=True),
        AtariGame("enduro", actions=9, blue=True),
        # The paper's rows would cut the top corridor; these keep it, and the score.
        AtariGame("amidar", actions=10, rows=(10, 190), flickers=True),
    )
}


def find_game(name: str) -> AtariGame:
    """The game with this ROM id, or with this Gymnasium id (`ALE/SpaceInvaders-v5`)."""
    bare = re.sub(r"^ale/|(noframeskip|deterministic)?-v\d+$|[\s_.-]", "", name.strip().lower())
    for game in GAMES.values():
        if game.rom.replace("_", "") == bare:
            return game
    raise UserError(f"'{name}' is not a game that rightreason knows. {did_you_mean(bare, GAMES)}")
