"""Drawing and encoding one clip."""

from collections.abc import Iterator
from itertools import chain, islice
from statistics import fmean

import numpy as np

from rightreason.stimuli.explanations.saliency.drawing import Painter
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.strength import screen_brightness
from rightreason.stimuli.games.edits.catalogue import NamedEdit
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.outline import show_edit
from rightreason.stimuli.play.stretch import Stretch
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.render.overlays import Layer
from rightreason.stimuli.video.clip import encode_clip
from rightreason.stimuli.video.writer import at_game_speed, video_rate

EDIT_SECONDS = 3
DEVICE_FPS = 30


def film_clip(
    stretch: Stretch, frames: int, zoom: int, layer: Layer | None, ending: NamedEdit | None
) -> Arrays:
    """`frames` are the game's. A still of the edit `ending` follows them."""
    game, strengths = stretch.agent.game, list[float]()
    if layer:
        painter = Painter(layer.record.stretch.agent, layer.overlay.scales, layer.overlay.palette)
        film = painter.film(stretch.replay(), _decisions(layer, strengths))
    else:
        film = at_game_speed((screen for step in stretch.replay() for screen in step.film), game)
    film = islice(film, count := frames // game.stride)
    if ending:
        episode, length = stretch.episode(len(stretch.actions)), EDIT_SECONDS * game.frame_rate
        still = show_edit(episode, ending, stretch.seed, round(length))
        film = chain(film, at_game_speed(still, game))
    clip = encode_clip(film, zoom, video_rate(game), still_at=count // 2)
    return clip.arrays() | {"brightness": round(fmean(strengths or [0]), 5)}


def _decisions(layer: Layer, strengths: list[float]) -> Iterator[tuple[Scores, int]]:
    """`strengths` collects each decision's brightness."""
    scales, agent = layer.overlay.scales, layer.record.stretch.agent
    while True:  # A donor's stretch may be the shorter one.
        for scores, frames in layer.record.decisions(list(scales)):
            strengths.append(fmean(screen_brightness(agent, scores[h], scales[h]) for h in scales))
            yield scores, frames


def film_device_clip() -> Arrays:
    """A bar that fills in two seconds, to show that video plays."""

    def frame(number: int) -> Screen:
        screen = np.full((90, 160, 3), (17, 21, 29), dtype=np.uint8)
        screen[40:50, 20:140] = (60, 68, 84)
        screen[40:50, 20 : 22 + 2 * number] = (143, 176, 255)
        return screen

    return encode_clip(map(frame, range(2 * DEVICE_FPS)), 2, DEVICE_FPS, DEVICE_FPS).arrays()
