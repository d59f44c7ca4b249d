"""Which cells of each layer a site's mask reaches, worked out once from the layers' shapes.

A layer's values are kept as a table of rows of channels. Each cell in turn has one row for the real
frame, and then one for each site that changes it. The last row is the padding.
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
    """The rows to compute for all the sites, and what each one reads."""

    starts: tuple[list[int], ...]
    """For each layer, the first row of each cell, and then the padding's."""
    masks: Tensor
    """[cells, rows, kernel area]: under the first layer, whose cells all have equally many rows."""
    reads: tuple[Tensor, ...]
    """For each later layer, [rows, kernel area]: rows of the table before it."""
    cell_reads: tuple[NDArray[np.int64], ...]
    """For each later layer, [cells, kernel area]: cells of the layer before it."""
    features: Tensor
    """[1 + sites, cells]: rows of the last table."""
    changed_rows: NDArray[np.bool_]
    """[sites, rows]: whether a site changes any cell in that row of the last layer."""


def patches(grids: Tensor, shape: ConvShape, padding: int = 0) -> Tensor:
    """What each cell reads of [..., rows, columns]: [..., rows, columns, *kernel]."""
    rows, columns = shape.padding
    grids = pad(grids, (columns, columns, rows, rows), value=padding)
    for kernel, stride in zip(shape.kernel, shape.stride, strict=True):
        grids = grids.unfold(-2, kernel, stride)
    return grids


@lru_cache(maxsize=8)
def site_windows(
    shapes: tuple[ConvShape, ...], size: int, floor: float, device: torch.device
) -> Windows:
    """Cells are left out where the mask's mean is at most `floor` of its peak: 0 is exact."""
    # The real frame is a first site, whose mask is empty.
    reach = masks = pad(site_masks(size, torch.device("cpu")), (0, 0, 0, 0, 1, 0))
    starts, tables, reads, cell_reads = list[list[int]](), list[Tensor](), [], []
    for shape in shapes:
        reach = patches(reach, shape).mean((-2, -1))
        changed = reach > floor * reach.amax((1, 2), keepdim=True)
        reach, changed[0] = reach * changed, True
        counts, slots = changed.sum(0), (changed.cumsum(0) - 1) * changed
        down, across, site = changed.permute(1, 2, 0).nonzero(as_tuple=True)
        if tables:
            cells = torch.arange(tables[-1][0].numel()).view_as(tables[-1][0])
            cell_reads.append(patches(cells, shape, cells.numel()).reshape(counts.numel(), -1))
            reads.append(patches(tables[-1], shape, starts[-1][-1])[site, down, across])
        else:
            counts = counts.max().expand_as(counts)
            under = masks.new_zeros(*counts.shape, int(counts.max()), *shape.kernel)
            slot = slots[site, down, across]
            under[down, across, slot] = patches(masks, shape)[site, down, across]
        ends = counts.flatten().cumsum(0)
        starts.append([0, *ends.tolist()])
        tables.append((ends.view_as(counts) - counts + slots).int())
    return Windows(
        starts=tuple(starts),
        masks=under.flatten(0, 1).flatten(2).to(device),
        reads=tuple(each.flatten(1).to(device) for each in reads),
        cell_reads=tuple(each.numpy() for each in cell_reads),
        features=tables[-1].flatten(1).to(device),
        changed_rows=changed[1:].any(-1).numpy(),
    )
