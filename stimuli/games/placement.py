"""Where scores lie on the screen. A map's shape says which grid it is on.

- [210, 160]: screen pixels.
- One score for every fifth pixel of the observation (16×16 for 80×80): the paper's sites.
- Any other shape: equal cells that cover the observation.

In a Gymnasium environment a map scores the places of its `ObservationLayout`.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.games.cues import SCREEN_SHAPE, Cue
from rightreason.stimuli.games.layout import Floats
from rightreason.stimuli.games.preprocessing import Preprocessing

SITE_SPACING = 5
CUE_MARGIN = 20
"""Screen pixels: two standard deviations of the paper's mask."""


def sites(size: int) -> range:
    """The observation's rows, or columns, on which the paper's masks are centred."""
    return range(0, size, SITE_SPACING)


def on_screen(
    scores: Floats, preprocessing: Preprocessing, shape: tuple[int, int] = SCREEN_SHAPE
) -> Floats:
    """A screen-sized map in the same units, with zero on the rows that the agent does not see.

    Args:
        scores: A map, on any of the grids above.
        preprocessing: The agent's.
        shape: The screen's height and width.

    Returns:
        The map on screen pixels.

    Example:
        >>> import numpy as np
        >>> rightreason.on_screen(np.ones((16, 16)), rightreason.Preprocessing()).shape
        (210, 160)
    """
    if scores.shape == shape:
        return scores
    size, (top, bottom) = preprocessing.size, preprocessing.rows
    bottom = min(bottom, shape[0])
    at_sites = scores.shape == (len(sites(size)),) * 2
    down, across = (
        _between_sites(size, pixels) if at_sites else _over_cells(cells, pixels)
        for cells, pixels in zip(scores.shape, (bottom - top, shape[1]), strict=True)
    )
    screen = np.zeros(shape, dtype=np.float32)
    screen[top:bottom] = down @ scores @ across.T
    return screen


def share(maps: Iterable[Floats], region: NDArray[np.bool_], preprocessing: Preprocessing) -> float:
    """The part of all the saliency in `maps` that lies in a screen mask; 0 if there is none."""
    inside = total = 0.0
    for scores in maps:
        sizes = np.abs(on_screen(scores, preprocessing, (len(region), len(region[0]))))
        inside += float(sizes[region].sum(dtype=np.float64))
        total += float(sizes.sum(dtype=np.float64))
    return inside / total if total else 0.0


def cue_region(cue: Cue, actions: int, shape: tuple[int, int] = SCREEN_SHAPE) -> NDArray[np.bool_]:
    """The screen mask within which saliency counts as on the cue."""
    return cue.region(actions, CUE_MARGIN, shape)


def interpolation(positions: Iterable[float], points: NDArray[np.floating]) -> Floats:
    """The matrix that takes values at `positions` to `points`, level beyond the ends."""
    known = list(positions)
    columns = [np.interp(points, known, unit) for unit in np.eye(len(known))]
    return np.stack(columns, axis=1).astype(np.float32)


@lru_cache
def _between_sites(size: int, pixels: int) -> Floats:
    centres = (np.arange(pixels) + 0.5) * size / pixels - 0.5
    return interpolation(sites(size), centres)


@lru_cache
def _over_cells(cells: int, pixels: int) -> Floats:
    """How much of each pixel each cell covers."""
    edges, starts = np.linspace(0, pixels, cells + 1), np.arange(pixels)[:, None]
    overlap = np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts)
    return overlap.clip(min=0).astype(np.float32)
