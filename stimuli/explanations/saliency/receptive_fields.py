"""Which cells of each layer a site's mask reaches, worked out once from the layers' shapes.

A layer's values are kept as a table with a row of channels for each cell: first the real frame's
cells, then one row for the padding, then the cells that a batch of sites has changed.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from rightreason.stimuli.explanations.saliency.blur import site_masks


class ConvShape(NamedTuple):
    """Of a convolution, as rows and columns."""

    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]


@dataclass(frozen=True)
class Windows:
    """The cells to compute for a batch of sites, and the rows that each one reads."""

    cells: tuple[Tensor, ...]
    """For each layer, the cells that change, site after site."""
    masks: Tensor
    """[cells, kernel area]: the site's mask under each of the first layer's."""
    reads: tuple[Tensor, ...]
    """For each later layer, [cells, kernel area]: rows of the table before it."""
    features: Tensor
    """[sites, cells]: rows of the last table."""
    changed_rows: NDArray[np.bool_]
    """[sites, rows]: whether a site changes any cell in that row of the last layer."""

    @property
    def counts(self) -> tuple[int, ...]:
        """How many cells of each layer are computed."""
        return tuple(map(len, self.cells))


def patches(grids: Tensor, shape: ConvShape, padding: int = 0) -> Tensor:
    """What each cell reads of [..., rows, columns]: [..., rows, columns, kernel area]."""
    rows, columns = shape.padding
    grids = pad(grids, (columns, columns, rows, rows), value=padding)
    for kernel, stride in zip(shape.kernel, shape.stride, strict=True):
        grids = grids.unfold(-2, kernel, stride)
    return grids.flatten(-2)


@lru_cache(maxsize=8)
def frame_window(shapes: tuple[ConvShape, ...], size: int, device: torch.device) -> Windows:
    """Every cell of the real frame, reading the real rows."""
    read = patches(torch.empty(size, size), shapes[0])
    reads, cells = [], [torch.arange(read.shape[:2].numel())]
    for shape in shapes[1:]:
        rows = _real_rows(read.shape[:2])
        read = patches(rows, shape, padding=rows.numel())
        reads.append(read.flatten(0, 1).contiguous().to(device))
        cells.append(torch.arange(len(reads[-1])))
    return Windows(tuple(cells), torch.empty(0), tuple(reads), cells[-1][None], np.empty(0, bool))


@lru_cache(maxsize=8)
def site_windows(
    shapes: tuple[ConvShape, ...], size: int, batch: int, floor: float, device: torch.device
) -> tuple[Windows, ...]:
    """Cells are left out where the mask's mean is at most `floor` of its peak: 0 is exact."""
    masks = site_masks(size, torch.device("cpu"))
    return tuple(_windows(shapes, part, floor, device) for part in masks.split(batch))


def _windows(
    shapes: tuple[ConvShape, ...], masks: Tensor, floor: float, device: torch.device
) -> Windows:
    under = patches(masks, shapes[0])
    reach = under.mean(-1)
    changed = first = _above(reach, floor)
    reads, cells = [], [first]
    for shape in shapes[1:]:
        padding = changed[0].numel()
        read = patches(_rows(changed), shape, padding)
        reach = patches(reach * changed, shape).mean(-1)
        changed = _above(reach, floor)
        reads.append(read[changed].to(device))
        cells.append(changed)
    return Windows(
        cells=tuple(each.flatten(1).nonzero()[:, 1].contiguous().to(device) for each in cells),
        masks=under[first].to(device),
        reads=tuple(reads),
        features=_rows(changed).flatten(1).to(device),
        changed_rows=changed.any(-1).numpy(),
    )


def _above(reach: Tensor, floor: float) -> Tensor:
    return reach > floor * reach.amax((1, 2), keepdim=True)


def _real_rows(grid: torch.Size) -> Tensor:
    return torch.arange(grid.numel(), dtype=torch.int32).view(grid)


def _rows(changed: Tensor) -> Tensor:
    """Where each site finds each cell of a layer in its table."""
    real = _real_rows(changed.shape[1:])
    fresh = real.numel() + changed.flatten().cumsum(0, dtype=torch.int32).view(changed.shape)
    return torch.where(changed, fresh, real)
