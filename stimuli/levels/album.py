"""A level's pictures, cut into tiles so that what they share is kept and sent once."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.own_code import ErrorContext

USUAL_SIDE, SIDES = 32, range(16, 65)
SAMPLE = 6
"""So many pictures decide the tiles' size."""
PLACE_COST = 40
"""What it costs to say where a tile goes, in pixels."""
SHEET_SIDE = 4096
"""Of the one picture that holds all tiles. Phones decode no larger."""


def _cut(picture: Screen, side: int) -> NDArray[np.uint8]:
    """A row of bytes for each tile, in reading order."""
    height, width, _ = picture.shape
    if height % side or width % side:
        picture = np.pad(picture, ((0, -height % side), (0, -width % side), (0, 0)), "edge")
    grid = picture.reshape(math.ceil(height / side), side, -1, side * 3)
    return grid.swapaxes(1, 2).reshape(-1, side * side * 3)


def _cost(pictures: Sequence[Screen], side: int) -> int:
    cuts = [_cut(picture, side) for picture in pictures]
    changed = sum(int((cut != cuts[0]).any(1).sum()) for cut in cuts)
    return len({tile.tobytes() for cut in cuts for tile in cut}) * side**2 + PLACE_COST * changed


class Album:
    """A picture is the tiles in which it differs from the first."""

    def __init__(self, sample: Sequence[Screen], errors: ErrorContext) -> None:
        self.first, self._errors = sample[0], errors
        height, width, _ = self.first.shape
        fitting = [side for side in SIDES if math.gcd(height, width) % side == 0]
        some = sample[:: max(len(sample) // SAMPLE, 1)]
        self._side = min(fitting or [USUAL_SIDE], key=lambda side: _cost(some, side))
        self._ground = _cut(self.first, self._side)
        self._tiles: dict[bytes, int] = {}
        self._first_tiles = [self._tile(tile) for tile in self._ground]
        self._pictures: dict[tuple[int, ...], int] = {}

    def add(self, picture: Screen) -> int:
        return self._pictures.setdefault(self._changes(picture), len(self._pictures))

    def number(self, picture: Screen) -> int | None:
        return self._pictures.get(self._changes(picture))

    def _tile(self, tile: NDArray[np.uint8]) -> int:
        if len(self._tiles) >= (SHEET_SIDE // self._side) ** 2:
            raise self._errors.error(
                "has pictures that differ too much to be sent to a browser. Lower `most`, offer "
                "fewer `moves`, or draw smaller pictures."
            )
        return self._tiles.setdefault(tile.tobytes(), len(self._tiles))

    def _changes(self, picture: Screen) -> tuple[int, ...]:
        """A place and its tile, in turn."""
        if picture.shape != self.first.shape:
            raise self._errors.error("changes the size of its picture. Keep to one.")
        cut = _cut(picture, self._side)
        places = np.flatnonzero((cut != self._ground).any(1)).tolist()
        return tuple(number for place in places for number in (place, self._tile(cut[place])))

    def packed(self) -> dict[str, Any]:
        """As the survey's script and the report read it."""
        side, across = self._side, math.ceil(len(self._tiles) ** 0.5)
        tiles = b"".join(self._tiles).ljust(across**2 * side**2 * 3, b"\0")
        grid = np.frombuffer(tiles, np.uint8).reshape(across, across, side, side, 3)
        sheet = Image.fromarray(grid.swapaxes(1, 2).reshape(across * side, across * side, 3))
        sheet.save(content := io.BytesIO(), "PNG")
        return {
            "side": side,
            "sheet": base64.b64encode(content.getvalue()).decode(),
            "ground": self._first_tiles,
            "pictures": list(self._pictures),
        }
