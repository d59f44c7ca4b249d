"""MiniGrid's squares, pixel for pixel, without drawing the agent anew over each kind of thing."""

import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.world_object import WorldObj
from minigrid.utils.rendering import downsample

from rightreason.stimuli.games.game import Screen

FINE, AGENT = 3, (255, 0, 0)
_drawn: dict[object, Screen] = {}


def tile_picture(thing: WorldObj | None, facing: int | None, size: int) -> Screen:
    """What `Grid.render_tile` gives, which takes a fifth of a second for each agent."""
    if (key := (thing and thing.encode(), facing, size)) not in _drawn:
        fine = _fine(thing, None, size)
        if facing is not None:
            agent = _fine(None, facing, size)
            fine = np.where((agent == AGENT).all(2, keepdims=True), agent, fine)
        _drawn[key] = downsample(fine, FINE).astype(np.uint8)
    return _drawn[key]


def _fine(thing: WorldObj | None, facing: int | None, size: int) -> np.ndarray:
    return Grid.render_tile(thing, facing, tile_size=FINE * size, subdivs=1)
