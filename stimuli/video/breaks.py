"""Several stretches in one clip."""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat

from rightreason.stimuli.games.game import Game, Screen
from rightreason.stimuli.video.writer import video_rate

BREAK_SECONDS = 0.7


def break_frames(game: Game) -> int:
    """In frames of video."""
    return max(round(BREAK_SECONDS * video_rate(game)), 2)


def with_breaks(films: Iterable[Iterable[Screen]], game: Game) -> Iterator[Screen]:
    """After each but the last, its end stands still and then dims."""
    last: Screen | None = None
    for film in films:
        if last is not None:
            held = break_frames(game) // 2
            yield from repeat(last, held)
            yield from repeat(last // 2, break_frames(game) - held)
        for frame in film:
            yield (last := frame)


def lasting(film: Iterable[Screen], frames: int) -> Iterator[Screen]:
    """Cut to this many frames, or with its last one held."""
    shown = 0
    for frame in islice(film, frames):
        shown += 1
        yield frame
    yield from repeat(frame, frames - shown)
