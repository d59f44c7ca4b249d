"""A screen beside an edited one, each under a title and an action."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw

from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.video.bars import TRACK
from rightreason.stimuli.video.panels import (
    GROUND,
    INK,
    LETTERS_ACROSS,
    fitted,
    readable_width,
    resized,
)

ACTION = (240, 228, 66)
WIDEST = 480
"""Of one screen."""


class Twins:
    def __init__(self, titles: Sequence[str], shape: tuple[int, int]) -> None:
        self._titles, self._width = titles, min(readable_width(shape, WIDEST * 2 // 3), WIDEST)
        self._size, self._gap = round(2 * self._width / LETTERS_ACROSS), self._width // 40

    def both(self, screens: Sequence[Screen], actions: Sequence[str]) -> Screen:
        """What differs is outlined in both."""
        real, edited = (resized(screen, self._width) for screen in screens)
        changed = (real != edited).any(axis=2).astype(np.uint8)
        thick = max(self._width // 110, 2)
        rings = [
            cv2.dilate(changed, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))) > 0
            for side in (2 * thick * reach + 1 for reach in (2, 3, 4))
        ]
        for screen in (real, edited):
            # Light within dark shows on any ground.
            screen[rings[2] & ~rings[1]], screen[rings[1] & ~rings[0]] = GROUND, INK
        return self._compose(real, edited, actions)

    def alone(self, screen: Screen, actions: Sequence[str]) -> Screen:
        real = resized(screen, self._width)
        return self._compose(real, np.full_like(real, TRACK), actions)

    def _compose(self, real: Screen, edited: Screen, actions: Sequence[str]) -> Screen:
        size, width, gap = self._size, self._width, self._gap
        top = round(2.7 * size)
        image = Image.new("RGB", (2 * width + 3 * gap, top + len(real) + gap), GROUND)
        draw = ImageDraw.Draw(image)
        for at, screen in enumerate((real, edited)):
            left = gap + at * (width + gap)
            image.paste(Image.fromarray(screen), (left, top))
            for words, colour, middle in ((self._titles[at], INK, 0.7), (actions[at], ACTION, 1.9)):
                text, font = fitted(words, size, width, "".join(self._titles))
                draw.text((left + width / 2, middle * size), text, colour, font, "mm")
        return np.asarray(image)
