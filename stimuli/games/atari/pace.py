"""The frame skip and stickiness that an imported agent was trained with."""

import re

import gymnasium

from rightreason.stimuli.games.atari.catalogue import AtariGame, find_game, whole_screen
from rightreason.stimuli.games.preprocessing import Preprocessing
from rightreason.study.errors import UserError

ALE_STICKINESS = 0.25
MOST_FRAMES = 60


def as_in_training(
    usual: Preprocessing, name: str, frame_skip: int | None, sticky: float | None
) -> Preprocessing:
    """For the game or the Gymnasium id `name`, unless the researcher says otherwise."""
    if frame_skip is not None and not 1 <= frame_skip <= MOST_FRAMES:
        raise UserError(f"--frame-skip must be from 1 to {MOST_FRAMES} frames.")
    if sticky is not None and not 0 <= sticky < 1:
        raise UserError("--sticky is a chance: at least 0, and below 1. ALE's own is 0.25.")
    game, changes = find_game(name), dict[str, object]()
    # These libraries' wrappers repeat and pool the environment's steps, whatever those last.
    if usual.max_pool:
        (fewest, most), own_stickiness = _of_id(name, game)
        usual, (repeats, _) = whole_screen(usual, game), usual.frame_skip
        frames = (fewest * repeats, most * repeats)
        changes = {"sticky": own_stickiness, "max_pool": frame_skip != 1}
        if frame_skip is None or frames == (frame_skip, frame_skip):
            changes |= {"frame_skip": frames, "pool_gap": (fewest + most) // 2}
    if frame_skip is not None:
        changes["frame_skip"] = frame_skip, frame_skip
    if sticky is not None:
        changes["sticky"] = sticky
    return usual.model_copy(update=changes)


def _is_envpool(name: str) -> bool:
    """EnvPool's ids lack the ALE/. It plays as the usual wrappers do on NoFrameskip-v4."""
    return re.fullmatch(r"[^/]+-v5", name.strip().lower()) is not None


def _of_id(name: str, game: AtariGame) -> tuple[tuple[int, int], float]:
    """The fewest and the most frames in a step, and the stickiness, as ALE registers them."""
    match = re.search(r"(noframeskip|deterministic)?-v(\d+)$", name.strip().lower())
    kind, version = match.groups() if match and not _is_envpool(name) else ("noframeskip", "4")
    stickiness = 0.0 if version == "4" else ALE_STICKINESS
    if kind == "noframeskip":
        return (1, 1), stickiness
    if kind == "deterministic" and game.rom == "space_invaders":
        return (3, 3), stickiness
    return (4, 4) if kind or version == "5" else (2, 4), stickiness


def training_id(name: str, game: AtariGame | None) -> str:
    """`name` if it is a Gymnasium id, or else the one that the libraries usually train on."""
    if game is None or (re.search(r"-v\d+$", name) and not _is_envpool(name)):
        return name
    title = game.rom.title().replace("_", "")
    usual = f"{title}NoFrameskip-v4"
    return usual if usual in gymnasium.registry else f"ALE/{title}-v5"
