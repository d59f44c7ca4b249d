"""The sweep for a Gymnasium observation: blur each picture site by site, and reset each feature.

The paper's distances are for 80 pixels. Here they grow with the picture, which has 16 sites a side.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor
from torch.nn.functional import interpolate

from rightreason.stimuli.explanations.saliency.blur import BLUR_SIGMA, MASK_SIGMA
from rightreason.stimuli.explanations.saliency.probe import Probe
from rightreason.stimuli.games.layout import ObservationLayout, Part
from rightreason.stimuli.games.placement import SITE_SPACING

SITES = 16


def general_sweep(probe: Probe, layout: ObservationLayout) -> Tensor:
    """The change in the answer at each place, [*map's shape, actions + 1]."""
    unchanged, changes = probe.unchanged(), []
    for picture in layout.pictures:
        sites = [min(SITES, side) for side in picture.sides]
        coarse = probe.answers(_blurred(probe, picture, sites)) - unchanged
        smooth = interpolate(coarse.T.reshape(1, -1, *sites), picture.grid, mode="bilinear")
        changes.append(smooth[0].flatten(1).T)
    if layout.alternatives:
        features, values = (
            torch.tensor(each, device=unchanged.device)
            for each in zip(*layout.alternatives, strict=True)
        )
        entries = torch.from_numpy(layout.features).to(features)[features]
        batches = zip(entries.split(probe.batch), values.split(probe.batch), strict=True)
        answers = probe.answers(_with_values(probe.frame, *batch) for batch in batches)
        totals = answers.new_zeros(len(layout.features), answers.shape[1])
        totals.index_add_(0, features, answers - unchanged)
        changes.append(totals / features.bincount()[:, None])
    return torch.cat(changes).reshape(*layout.map_shape, -1)


def _with_values(frame: Tensor, entries: Tensor, values: Tensor) -> Tensor:
    frames = frame.reshape(1, -1).repeat(len(entries), 1)
    frames[torch.arange(len(entries)), entries] = values.to(frames)
    return frames.reshape(-1, *frame.shape)


def _blurred(probe: Probe, picture: Part, sites: list[int]) -> Iterator[Tensor]:
    flat = probe.frame.reshape(-1)
    pixels = flat[picture.span].reshape(picture.shape)
    spacings = np.divide(picture.sides, sites)
    sigmas = np.maximum(spacings * BLUR_SIGMA / SITE_SPACING, 1)
    blurred = gaussian_filter(pixels.cpu().numpy(), tuple(sigmas), axes=picture.axes)
    change = torch.from_numpy(blurred).to(pixels) - pixels
    down, across = (_masks(*axis).to(pixels) for axis in zip(picture.sides, sites, strict=True))
    # Broadcasting along a short last axis, such as the colours, is several times slower.
    across = across.repeat_interleave(math.prod(picture.shape[picture.axes[1] + 1 :]), dim=1)
    change = change.reshape(-1, down.shape[1], across.shape[1])
    for batch in torch.arange(sites[0] * sites[1]).split(probe.batch):
        masks = down[batch // sites[1], None, :, None] * across[batch % sites[1], None, None]
        frames = flat.repeat(len(batch), 1)
        frames[:, picture.span] += (masks * change).flatten(1)
        yield frames.reshape(-1, *probe.frame.shape)


@lru_cache
def _masks(side: int, sites: int) -> Tensor:
    """[sites, side]. In a grid so small that each cell is a site, a mask holds that cell alone."""
    if sites == side:
        return torch.eye(side)
    spacing = side / sites
    away = torch.arange(side) + 0.5 - (torch.arange(sites)[:, None] + 0.5) * spacing
    return (-0.5 * (away / (spacing * MASK_SIGMA / SITE_SPACING)) ** 2).exp()
