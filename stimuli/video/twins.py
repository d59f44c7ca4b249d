"""A screen with an edited one, or with other play, each under a title and an action."""

from collections.abc import Sequence
from itertools import accumulate

import cv2
import numpy as np
from PIL import Image, ImageDraw

from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.outline import boxed
from rightreason.stimuli.video.bars import TRACK
from rightreason.stimuli.video.panels import (
    GROUND,
    INK,
    LETTERS_ACROSS,
    empty,
    fitted,
    readable_width,
    resized,
)

ACTION = (240, 228, 66)
WIDEST = 480
"""Of one screen."""
WIDE = 2
"""Screens this many times as wide as high never share a row."""


class Twins:
    """The first screen spans the picture, as in a plain view, and the others go under it."""

    def __init__(
        self, titles: Sequence[str], shape: tuple[int, int], abreast: bool = False
    ) -> None:
        """With `abreast` they stand in one row, as version 0.1 drew them."""
        width = min(readable_width(shape, WIDEST * 2 // 3), WIDEST)
        gap, others = width // 40, range(len(titles) - 1)
        self._titles, self._width, self._gap, self._abreast = titles, width, gap, abreast
        self._size = round((len(titles) if abreast else 1) * width / LETTERS_ACROSS)
        # Each screen's row, left edge and width.
        if abreast:
            self._cells = [(0, gap + at * (width + gap), width) for at in range(len(titles))]
        else:
            columns = 1 if len(others) == 1 or shape[1] > WIDE * shape[0] else 2
            each = (width + gap) // columns - gap
            under = ((1 + at // columns, at % columns * (each + gap), each) for at in others)
            self._cells = [(0, 0, width), *under]
        self._across = len(titles) * (width + gap) + gap if abreast else width
        self._grounds: dict[tuple[str, ...], Screen] = {}

    def both(self, screens: Sequence[Screen], actions: Sequence[str]) -> Screen:
        """What differs is outlined in both."""
        real, edited = (resized(screen, self._width) for screen in screens)
        differs = (real != edited).any(axis=2)
        if not self._abreast:
            return self._compose([boxed(real, differs), boxed(edited, differs)], actions)
        changed = differs.astype(np.uint8)
        thick = max(self._width // 110, 2)
        rings = [
            cv2.dilate(changed, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))) > 0
            for side in (2 * thick * reach + 1 for reach in (2, 3, 4))
        ]
        for screen in (real, edited):
            # Light within dark shows on any ground.
            screen[rings[2] & ~rings[1]], screen[rings[1] & ~rings[0]] = GROUND, INK
        return self._compose([real, edited], actions)

    def among(self, screens: Sequence[Screen], actions: Sequence[str]) -> Screen:
        """A title that has no screen stands over an empty one. `actions` may be left out."""
        tiles = [resized(screen, self._width) for screen in screens]
        missing = [empty(len(tiles[0]), self._width, TRACK)] * (len(self._titles) - len(tiles))
        return self._compose(tiles + missing, actions)

    def stamped(self, screen: Screen, words: str) -> Screen:
        """Dimmed, with the words across its middle."""
        image = Image.fromarray(resized(screen, self._width) // 2)
        size = self._size * self._width // self._cells[-1][2]  # It may be shown smaller.
        text, font = fitted(words, size, self._width, "".join(self._titles))
        middle = image.width / 2, image.height / 2
        ImageDraw.Draw(image).text(
            middle, text, INK, font, "mm", stroke_width=size // 8, stroke_fill=GROUND
        )
        return np.asarray(image)

    def _compose(self, screens: Sequence[Screen], actions: Sequence[str]) -> Screen:
        size, top = self._size, round((2.7 if actions else 1.4) * self._size)
        tiles = list(map(resized, screens, (width for _, _, width in self._cells)))
        heights = {row: len(tile) for (row, _, _), tile in zip(self._cells, tiles, strict=True)}
        downs = [0, *accumulate(top + height + self._gap for height in heights.values())]
        if (key := tuple(actions)) not in self._grounds:
            image = Image.new("RGB", (self._across, downs[-1]), GROUND)
            draw = ImageDraw.Draw(image)
            for lines, colour, middle in ((self._titles, INK, 0.7), (actions, ACTION, 1.9)):
                for words, (row, left, width) in zip(lines, self._cells, strict=False):
                    text, font = fitted(words, size, width, "".join(self._titles))
                    place = left + width / 2, downs[row] + middle * size
                    draw.text(place, text, colour, font, "mm")
            self._grounds = {key: np.asarray(image)}
        picture = self._grounds[key].copy()
        for tile, (row, left, width) in zip(tiles, self._cells, strict=True):
            picture[downs[row] + top :][: len(tile), left : left + width] = tile
        return picture
