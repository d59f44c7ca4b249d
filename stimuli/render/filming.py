"""Drawing and encoding one clip."""

from collections.abc import Iterator
from itertools import chain, cycle, islice, repeat
from statistics import fmean

import numpy as np

from rightreason.stimuli.explanations.saliency.drawing import Painter
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.strength import screen_brightness
from rightreason.stimuli.games.edits.catalogue import NamedEdit
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.branches import make_edit
from rightreason.stimuli.play.episode import Step
from rightreason.stimuli.play.outline import show_edit
from rightreason.stimuli.play.stretch import Stretch
from rightreason.stimuli.play.survival import HORIZON_SECONDS
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.render.overlays import Layer
from rightreason.stimuli.video.breaks import with_breaks
from rightreason.stimuli.video.clip import encode_clip
from rightreason.stimuli.video.writer import at_game_speed, video_rate, zoom_for
from rightreason.study.spec.stimuli import Clips

EDIT_SECONDS = 3
SEQUEL_SECONDS = 3
DEVICE_FPS = 30


def film_clip(
    stretches: tuple[Stretch, ...],
    frames: int,
    zoom: int,
    layer: Layer | None,
    ending: NamedEdit | None,
) -> Arrays:
    """`frames` are the game's. A still of the edit `ending` follows them."""
    last, strengths = stretches[-1], list[float]()
    game = last.agent.game
    if layer:
        overlay, decisions = layer.overlay, _decisions(layer, strengths)
        painter = Painter(layer.agent, overlay.scales, overlay.palette, overlay.signed)
        films = (painter.film(stretch.replay(), decisions) for stretch in stretches)
    else:
        films = (_plain(stretch.replay(), stretch) for stretch in stretches)
    film: Iterator[Screen] = islice(with_breaks(films, game), count := frames // game.stride)
    if ending:
        episode, length = last.episode(len(last.actions)), EDIT_SECONDS * game.frame_rate
        film = chain(
            film, at_game_speed(show_edit(episode, ending, last.seed, round(length)), game)
        )
    zoom = _zoom(last, painter.shape if layer else game.shape, zoom)
    clip = encode_clip(film, zoom, video_rate(game), still_at=count // 2)
    return clip.arrays() | {"brightness": round(fmean(strengths or [0]), 5)}


def _plain(steps: Iterator[Step], of: Stretch) -> Iterator[Screen]:
    return at_game_speed((screen for step in steps for screen in step.film), of.agent.game)


def _zoom(stretch: Stretch, shape: tuple[int, int], zoom: int) -> int:
    is_chosen = zoom != Clips().zoom or not stretch.agent.environment
    return zoom if is_chosen else zoom_for(shape, zoom)


def _decisions(layer: Layer, strengths: list[float]) -> Iterator[tuple[Scores, int]]:
    """`strengths` collects each decision's brightness."""
    scales = layer.overlay.scales
    for record in cycle(layer.records):  # A donor's play may be the shorter.
        for scores, frames in record.decisions(list(scales)):
            strengths.append(
                fmean(screen_brightness(layer.agent, scores[h], scales[h]) for h in scales)
            )
            yield scores, frames


def film_sequel(stretch: Stretch, zoom: int, edit: NamedEdit | None) -> Arrays:
    """What happened next, from the stretch's last decision on. A game that ends stands still."""
    episode, game = stretch.episode(len(stretch.actions) - 1), stretch.agent.game
    steps = [episode.step(stretch.actions[-1], film=True)]
    if edit:
        make_edit(episode, edit, stretch.seed)
    count = round((HORIZON_SECONDS if edit else SEQUEL_SECONDS) * video_rate(game))

    def frames() -> Iterator[Screen]:
        for frame in _plain(chain(steps, episode.play(film=True)), stretch):
            yield frame
        yield from repeat(frame)

    return encode_clip(
        islice(frames(), count), _zoom(stretch, game.shape, zoom), video_rate(game)
    ).arrays()


def film_device_clip() -> Arrays:
    """A bar that fills in two seconds, to show that video plays."""

    def frame(number: int) -> Screen:
        screen = np.full((90, 160, 3), (17, 21, 29), dtype=np.uint8)
        screen[40:50, 20:140] = (60, 68, 84)
        screen[40:50, 20 : 22 + 2 * number] = (143, 176, 255)
        return screen

    return encode_clip(map(frame, range(2 * DEVICE_FPS)), 2, DEVICE_FPS, DEVICE_FPS).arrays()
