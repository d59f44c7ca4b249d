"""How light is laid over a screen."""

import cv2
import numpy as np

from rightreason.stimuli.games.game import Screen

SKETCH, WINDOW = 45, 9
"""The ground is the median over a fifth of the screen, taken from a sketch of this many pixels."""
STANDS_OUT = 56
"""The levels by which a thing differs from the ground about it."""
ON_THINGS = 0.25
"""The share of the light that stays on a thing."""


def blend(screen: Screen, light: Screen) -> Screen:
    """`screen` under `light`. Unlike a sum it never clips, so bright details stay visible."""
    return ~np.asarray(cv2.multiply(~screen, ~light, scale=1 / 255), dtype=np.uint8)


def sparing_things(screen: Screen, light: Screen) -> Screen:
    """The light that falls on a small thing goes round it, so its shape and colour stay."""
    (height, width, _), nearest = screen.shape, cv2.INTER_NEAREST
    cell = max(max(height, width) // SKETCH, 1)
    ground = cv2.medianBlur(np.ascontiguousarray(screen[::cell, ::cell]), WINDOW)
    # Where two grounds meet, either counts.
    low, high = (
        cv2.resize(extreme(ground, _square(1)), (width, height), interpolation=nearest)
        for extreme in (cv2.erode, cv2.dilate)
    )
    apart = cv2.max(cv2.subtract(screen, high), cv2.subtract(low, screen))
    plain = cv2.inRange(apart, np.zeros(3), np.zeros(3) + STANDS_OUT)
    things = cv2.dilate(cv2.bitwise_not(plain), _square(cell // 4))
    halo = cv2.dilate(cv2.bitwise_and(light, light, mask=things), _square(cell // 2 + 1))
    dimmed = cv2.convertScaleAbs(light, alpha=ON_THINGS)
    return np.asarray(cv2.copyTo(dimmed, things, cv2.max(light, halo)))


def _square(reach: int) -> Screen:
    return np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
