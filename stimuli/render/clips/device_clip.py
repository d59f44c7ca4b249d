"""The video of the playback check."""

import numpy as np

from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.video.clip import encode_clip

DEVICE_FPS = 30


def film_device_clip() -> Arrays:
    """A bar that fills in two seconds, to show that video plays."""

    def frame(number: int) -> Screen:
        screen = np.full((90, 160, 3), (17, 21, 29), dtype=np.uint8)
        screen[40:50, 20:140] = (60, 68, 84)
        screen[40:50, 20 : 22 + 2 * number] = (143, 176, 255)
        return screen

    return encode_clip(map(frame, range(2 * DEVICE_FPS)), 2, DEVICE_FPS, DEVICE_FPS).arrays()
