"""Screens side by side, each under a label."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw

from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.video.fonts import SHORTENED, drawable, font_for, why_undrawable

GROUND, INK = (17, 21, 29), (232, 236, 244)
GAP, LABEL_HEIGHT, SMALLEST_TYPE = 4, 14, 8
"""In game pixels, but for the type's size."""
LETTERS_ACROSS = 15
"""A picture's width over its type's size: 11 pixels where a phone shows two side by side."""
READABLE_WIDTH, WIDEST, TALLEST = 480, 760, 1280
ATARI_WIDTH = 160


class Panels:
    """A grid, filled row by row. It zooms the screens itself, so that the labels are sharp."""

    def __init__(
        self,
        labels: Sequence[str],
        shape: tuple[int, ...],
        columns: int | None = None,
        zoom: int = 2,
    ) -> None:
        columns = min(columns or len(labels), len(labels))
        rows = -(-len(labels) // columns)
        self._height, self._width = shape[0] * zoom, shape[1] * zoom
        gap, label = GAP * max(zoom, 2), LABEL_HEIGHT * max(zoom, 2, self._width // ATARI_WIDTH)
        down, across = self._height + label + gap, self._width + gap
        self._corners = [
            (index // columns * down + label, index % columns * across + gap)
            for index in range(len(labels))
        ]
        ground = Image.new("RGB", (columns * across + gap, rows * down), GROUND)
        for text, (top, left) in zip(labels, self._corners, strict=True):
            ground.paste(_label(text, self._width, label), (left, top - label))
        self._ground = np.asarray(ground)

    def compose(self, screens: Sequence[Screen]) -> Screen:
        picture = self._ground.copy()
        for screen, (top, left) in zip(screens, self._corners, strict=True):
            picture[top : top + self._height, left : left + self._width] = cv2.resize(
                screen, (self._width, self._height), interpolation=cv2.INTER_NEAREST_EXACT
            )
        return picture

    def play(self, films: Sequence[Iterable[Screen]]) -> Iterator[Screen]:
        """The films side by side. One that has ended stands still."""
        shown: list[Screen] = []
        for screens in zip_longest(*films):
            shown = [shown[at] if screen is None else screen for at, screen in enumerate(screens)]
            yield self.compose(shown)


def captioned(picture: Screen, text: str, height: int = 36) -> Screen:
    """The text goes on top, because a player's controls cover the bottom."""
    return np.vstack([np.asarray(_label(f" {text}", picture.shape[1], height)), picture])


def titled(screen: Screen, title: str) -> Screen:
    """Under a title that a phone can show."""
    width = readable_width(screen.shape)
    if len(screen) * width <= TALLEST * screen.shape[1]:
        screen = resized(screen, width)
    return captioned(screen, title, round(1.7 * screen.shape[1] / LETTERS_ACROSS))


def readable_width(shape: tuple[int, ...], least: int = READABLE_WIDTH) -> int:
    """For a screen that gets writing: a whole multiple of its own, unless that is too wide."""
    return min(-(-least // shape[1]) * shape[1], WIDEST)


def resized(screen: Screen, width: int) -> Screen:
    """A copy. Whole multiples keep their hard pixels, and one too tall gets margins."""
    height, screen_width = screen.shape[:2]
    across = min(width, max(TALLEST * screen_width // height, 1))
    how = cv2.INTER_AREA if across % screen_width else cv2.INTER_NEAREST_EXACT
    down = min(max(round(height * across / screen_width), 1), TALLEST)
    return centred(cv2.resize(screen, (across, down), interpolation=how), (down, width))


def empty(height: int, width: int, colour: tuple[int, ...] = GROUND) -> Screen:
    """Repeating a row is far quicker than filling each pixel."""
    return np.full((1, width, 3), colour, np.uint8).repeat(height, axis=0)


def centred(screen: np.ndarray, shape: tuple[int, int]) -> Screen:
    """On a ground of this height and width."""
    if screen.shape[:2] == shape:
        return screen
    (height, width, _), ground = screen.shape, empty(*shape)
    ground[(shape[0] - height) // 2 :, (shape[1] - width) // 2 :][:height, :width] = screen
    return ground


def with_panel(screen: Screen, panel: Screen) -> Screen:
    """The panel goes underneath, so that the game is as wide on the page as in a plain view."""
    return np.vstack([resized(screen, panel.shape[1]), panel])


def fitted(text: str, size: int, width: float, among: str = "") -> tuple[str, Any]:
    """The text and a font in which it fits: somewhat smaller if need be, and then cut short.

    `among` is the rest of its panel's writing, whose font it shares if that has its letters.
    """
    text = drawable(text)
    letters = text if why_undrawable(text + among) else text + among
    length = max(font_for(letters, size).getlength(text), 1)
    font = font_for(letters, max(size * min(max(0.98 * width / length, 0.7), 1), 1))
    while len(text) > 1 and font.getlength(text) > width:
        text = text[:-2] + SHORTENED
    return text, font


def _label(text: str, width: int, height: int) -> Image.Image:
    text, size = drawable(text), round(height * 0.6)
    while size > SMALLEST_TYPE and font_for(text, size).getlength(text) > width:
        size -= 1
    strip = Image.new("RGB", (width, height), GROUND)
    ImageDraw.Draw(strip).text((0, height / 2), text, INK, font_for(text, size), "lm")
    return strip
