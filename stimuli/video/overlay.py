"""How light is laid over a screen."""

import cv2
import numpy as np

from rightreason.stimuli.games.game import Screen


def blend(screen: Screen, light: Screen) -> Screen:
    """`screen` under `light`. Unlike a sum it never clips, so bright details stay visible."""
    return ~np.asarray(cv2.multiply(~screen, ~light, scale=1 / 255), dtype=np.uint8)
