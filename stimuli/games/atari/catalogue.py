"""The Atari games. Every installed ROM plays; `GAMES` holds what we know beyond ALE's own word."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rightreason.stimuli.games.cues import SCREEN_SHAPE
from rightreason.stimuli.games.preprocessing import PAPER_ROWS, Preprocessing
from rightreason.study.errors import UserError, did_you_mean

# ALE is imported where it is used, so that `check` starts quickly.
if TYPE_CHECKING:
    from ale_py import ALEInterface

FRAMES_PER_SECOND = 60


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
        return list(_action_names(self.rom))


@cache
def _action_names(rom: str) -> tuple[str, ...]:
    return tuple(action.name.lower() for action in console(rom).getMinimalActionSet())


def console(rom: str) -> "ALEInterface":
    """As `AtariEnv` leaves it after `reset(seed=0)`, which would load the ROM twice."""
    from ale_py import ALEInterface, LoggerMode, roms

    ALEInterface.setLoggerMode(LoggerMode.Error)
    ale = ALEInterface()
    # ALE's own stickiness leaks the last action across a restore, so we apply ours.
    ale.setFloat("repeat_action_probability", 0.0)
    ale.setInt("random_seed", int(np.random.SeedSequence(0).generate_state(2).view(np.int32)[1]))
    ale.loadROM(str(roms.get_rom_path(rom)))
    ale.reset_game()
    return ale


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
    if name in GAMES:
        return GAMES[name]
    from ale_py import roms

    bare = re.sub(r"^ale/|(noframeskip|deterministic)?-v\d+$|[\s_.-]", "", name.strip().lower())
    for rom in roms.get_all_rom_ids():
        if rom.replace("_", "") == bare:
            return GAMES.get(rom) or _from_ale(rom)
    hint = did_you_mean(bare, roms.get_all_rom_ids())
    raise UserError(f"'{name}' is not an installed Atari game. {hint}")


@cache
def _from_ale(rom: str) -> AtariGame:
    from ale_py import ALEInterface, roms

    if ALEInterface.isSupportedROM(Path(str(roms.get_rom_path(rom)))) is None:
        raise UserError(f"ALE has no one-player version of '{rom}'. Choose another game.")
    ale = console(rom)
    height, width = ale.getScreenDims()
    actions = len(ale.getMinimalActionSet())
    return AtariGame(rom, actions, rows=(0, height), flickers=True, shape=(height, width))


def single_frame(game: AtariGame) -> Preprocessing:
    """For the recurrent network of Greydanus et al."""
    return Preprocessing(rows=game.rows, max_pool=game.flickers)


def whole_screen(preprocessing: Preprocessing, game: AtariGame) -> Preprocessing:
    """A few games have more rows than the usual 210, and some have no fire button."""
    fires = preprocessing.fire_on_reset and "fire" in game.action_names
    return preprocessing.model_copy(update={"rows": (0, game.shape[0]), "fire_on_reset": fires})
