"""The clips that only a study has: those that end on an edit, sequels, and the playback check."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from rightreason.stimuli.explanations.explanation import Layer
from rightreason.stimuli.explanations.filming import Reel, film_reel, plain_film
from rightreason.stimuli.games.edits.catalogue import NamedEdit
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.branches import make_edit
from rightreason.stimuli.play.outline import show_edit
from rightreason.stimuli.play.stretch import Stretch
from rightreason.stimuli.play.survival import HORIZON_SECONDS
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.video.clip import encode_clip
from rightreason.stimuli.video.writer import at_game_speed, video_rate
from rightreason.study.provenance import Overlay

EDIT_SECONDS = 3
SEQUEL_SECONDS = 3
DEVICE_FPS = 30


def film_clip(reel: Reel, zoom: int, layer: Layer | None, edit: NamedEdit | None) -> Arrays:
    """A still of the edit follows the play."""
    if edit is None:
        return film_reel(reel, zoom, layer)
    last, game = reel.stretches[-1], reel.stretches[-1].agent.game
    episode, length = last.episode(len(last.actions)), round(EDIT_SECONDS * game.frame_rate)
    return film_reel(
        reel, zoom, layer, at_game_speed(show_edit(episode, edit, last.seed, length), game)
    )


@dataclass(frozen=True)
class _Sequel(Layer):
    edit: NamedEdit | None

    def films(self, shown: tuple[Stretch, ...]) -> Iterator[Iterator[Screen]]:
        for stretch in shown:
            episode = stretch.episode(len(stretch.actions) - 1)
            last = episode.step(stretch.actions[-1], film=True)
            if self.edit:
                make_edit(episode, self.edit, stretch.seed)
            yield plain_film(chain([last], episode.play(film=True)), stretch.agent.game)


def film_sequel(
    stretch: Stretch, zoom: int, edit: NamedEdit | None, seconds: float | None
) -> Arrays:
    """What happened next, from the stretch's last decision on. A game that ends stands still."""
    seconds = seconds or (HORIZON_SECONDS if edit else SEQUEL_SECONDS)
    reel = Reel((stretch,), round(seconds * video_rate(stretch.agent.game)))
    return film_reel(reel, zoom, _Sequel(Overlay(method="sequel"), edit))


def film_device_clip() -> Arrays:
    """A bar that fills in two seconds, to show that video plays."""

    def frame(number: int) -> Screen:
        screen = np.full((90, 160, 3), (17, 21, 29), dtype=np.uint8)
        screen[40:50, 20:140] = (60, 68, 84)
        screen[40:50, 20 : 22 + 2 * number] = (143, 176, 255)
        return screen

    return encode_clip(map(frame, range(2 * DEVICE_FPS)), 2, DEVICE_FPS, DEVICE_FPS).arrays()
