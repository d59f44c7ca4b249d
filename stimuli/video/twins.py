"""A screen beside an edited one, or beside other play, each under a title and an action."""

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
    def __init__(self, titles: Sequence[str], shape: tuple[int, int], columns: int = 2) -> None:
        self._titles, self._width = titles, min(readable_width(shape, WIDEST * 2 // 3), WIDEST)
        self._size, self._gap = round(columns * self._width / LETTERS_ACROSS), self._width // 40
        self._columns = columns
        self._grounds: dict[tuple[str, ...], Screen] = {}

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
        return self._compose([real, edited], actions)

    def among(self, screens: Sequence[Screen], actions: Sequence[str]) -> Screen:
        """A title that has no screen stands over an empty one. `actions` may be left out."""
        tiles = [resized(screen, self._width) for screen in screens]
        empty = [np.full_like(tiles[0], TRACK)] * (len(self._titles) - len(tiles))
        return self._compose(tiles + empty, actions)

    def stamped(self, screen: Screen, words: str) -> Screen:
        """Dimmed, with the words across its middle."""
        image = Image.fromarray(resized(screen, self._width) // 2)
        text, font = fitted(words, self._size, self._width, "".join(self._titles))
        middle = image.width / 2, image.height / 2
        ImageDraw.Draw(image).text(
            middle, text, INK, font, "mm", stroke_width=self._size // 8, stroke_fill=GROUND
        )
        return np.asarray(image)

    def _compose(self, tiles: Sequence[Screen], actions: Sequence[str]) -> Screen:
        size, width, gap, height = self._size, self._width, self._gap, len(tiles[0])
        top = round((2.7 if actions else 1.4) * size)
        places = (divmod(at, self._columns) for at in range(len(tiles)))
        corners = [(row * (top + height + gap), gap + col * (width + gap)) for row, col in places]
        if (key := tuple(actions)) not in self._grounds:
            down, across = corners[-1]
            image = Image.new("RGB", (across + width + gap, down + top + height + gap), GROUND)
            draw = ImageDraw.Draw(image)
            for lines, colour, middle in ((self._titles, INK, 0.7), (actions, ACTION, 1.9)):
                for words, (down, left) in zip(lines, corners, strict=False):
                    text, font = fitted(words, size, width, "".join(self._titles))
                    draw.text((left + width / 2, down + middle * size), text, colour, font, "mm")
            self._grounds = {key: np.asarray(image)}
        picture = self._grounds[key].copy()
        for tile, (down, left) in zip(tiles, corners, strict=True):
            picture[down + top : down + top + height, left : left + width] = tile
        return picture
