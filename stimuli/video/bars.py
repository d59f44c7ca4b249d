"""A panel of named bars."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.video.fonts import drawable, font_for
from rightreason.stimuli.video.palettes import Colour
from rightreason.stimuli.video.panels import GROUND, INK, LETTERS_ACROSS

TRACK = (44, 52, 68)
ROWS_IN_A_COLUMN = 8
SMALLEST_TYPE = 8
TALLEST_ROW = 0.25
"""Of the panel's height."""
TYPE = 0.42
"""Of a row's height."""


class Bars:
    """Each name stands above its bar. With `signed`, bars start from the middle."""

    def __init__(self, names: Sequence[str], shape: tuple[int, int], signed: bool = False) -> None:
        (height, width), names = shape, [drawable(name) for name in names]
        columns = _columns(len(names))
        rows, margin = math.ceil(len(names) / columns), round(height / 25)
        down = min((height - 2 * margin) / rows, TALLEST_ROW * height)
        across = (width - margin) // columns
        self._signed, self._length = signed, max(across - margin // columns, 2)
        size = min(round(TYPE * down), _fitting_type(names, self._length))
        named = size >= SMALLEST_TYPE
        self._thickness = max(round(down * (0.36 if named else 0.8)), 1)
        first = (height - rows * down) / 2
        self._corners = [
            (round(first + (at % rows + 0.54 * named) * down), margin + at // rows * across)
            for at in range(len(names))
        ]
        ground = Image.new("RGB", (width, height), GROUND)
        draw = ImageDraw.Draw(ground)
        for name, (top, left) in zip(names, self._corners, strict=True):
            draw.rectangle((left, top, left + self._length - 1, top + self._thickness - 1), TRACK)
            if named:
                draw.text((left, top - 0.03 * down), name, INK, font_for(name, size), "ld")
        self._ground = np.asarray(ground)

    def draw(self, series: Sequence[tuple[NDArray[np.floating], Colour, Colour]]) -> Screen:
        """Each series is shares of a full bar, with the colours for above and below zero."""
        panel, thickness = self._ground.copy(), max(self._thickness // len(series), 1)
        zero = self._length // 2 if self._signed else 0
        for lane, (shares, above, below) in enumerate(series):
            ends = zero + np.rint(shares.clip(-1, 1) * (self._length - zero)).astype(int)
            for (top, left), end in zip(self._corners, ends.clip(min=0), strict=True):
                rows = slice(top + lane * thickness, top + (lane + 1) * thickness)
                colour = above if end > zero else below
                panel[rows, left + min(zero, end) : left + max(zero, end)] = colour
        for top, left in self._corners if self._signed else ():
            panel[top : top + self._thickness, left + zero - 1 : left + zero + 1] = INK
        return panel


def _columns(count: int) -> int:
    return math.ceil(math.sqrt(count / ROWS_IN_A_COLUMN / 2))


def legible_height(count: int, width: int) -> int:
    """Of a panel whose names a phone can show, for up to 32 bars."""
    rows = min(max(math.ceil(count / _columns(count)), 1 / TALLEST_ROW), 2 * ROWS_IN_A_COLUMN)
    return round(rows * width / LETTERS_ACROSS / TYPE / 0.92)


def _fitting_type(names: Sequence[str], width: int) -> int:
    longest = max(font_for(name, 100).getlength(name) for name in names)
    return int(100 * width / max(longest, 1))
