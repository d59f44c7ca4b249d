"""Which decisions of a moment fit into its share of a video."""

import math

import numpy as np

from rightreason.stimuli.explanations.summaries.selection import Place
from rightreason.stimuli.games.game import Game
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.video.writer import video_rate
from rightreason.study.errors import UserError

END_SECONDS, END_SHARE = 1, 1 / 3
"""A game's last frame stands this long, or for this share of a shorter moment."""


def first_shown(game: Game, traced: Arrays, place: Place, window: int, frames: int) -> int:
    """Late enough for the chosen decision to be seen and, if the game then ends, for its end."""
    time = np.r_[0, traced["frames"].cumsum()]
    end = min(place.start + window, len(time) - 1)
    seen_until = time[place.step + 1]
    if traced["over"][end - 1]:
        held = math.ceil(min(END_SECONDS * video_rate(game), END_SHARE * frames))
        seen_until = time[end] + (held - 1) * game.stride
    earliest = int(np.searchsorted(time, seen_until - frames * game.stride))
    return max(place.start, min(earliest, place.step))


def end_shown(game: Game, traced: Arrays, place: Place, window: int, frames: int) -> int:
    """After the last decision that the video reaches. One that ends a game must fit whole."""
    time = np.r_[0, traced["frames"].cumsum()]
    limit = time[place.start] + frames * game.stride
    end = min(place.start + window, len(time) - 1, int(np.searchsorted(time, limit)))
    if not traced["over"][end - 1] or time[end] <= limit:
        return end
    if end - 1 == place.step:
        raise UserError(
            "A moment is too short to show both a game's last decision and its end. Raise "
            "`seconds`, or in a study lower clips.summary.count."
        )
    return end - 1
