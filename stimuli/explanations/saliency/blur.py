"""The blur and the masks of Greydanus et al. 2018, as their released code makes them."""

from functools import lru_cache

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from rightreason.stimuli.games.placement import sites

BLUR_SIGMA, MASK_SIGMA = 3.0, 5.0


@lru_cache
def smoother(size: int, sigma: float) -> Tensor:
    """scipy's Gaussian filter along one axis, with its borders and its cut, as a matrix."""
    return torch.from_numpy(gaussian_filter1d(np.eye(size), sigma, axis=0))


def blur_change(frame: Tensor) -> Tensor:
    """What blurring adds to a square frame."""
    smoothing = smoother(len(frame), BLUR_SIGMA).to(frame)
    # Without its background a flat region is zero, and so changes by exactly nothing.
    relief = frame - frame.flatten().median(0).values
    return smoothing @ relief @ smoothing.T - relief


@lru_cache(maxsize=4)
def site_masks(size: int, device: torch.device) -> Tensor:
    """[sites, size, size], row by row: a site and its four neighbours, smoothed, with peak 1."""
    smoothing = smoother(size, MASK_SIGMA)
    distance = (torch.arange(size) - torch.tensor(sites(size))[:, None]).abs()
    centre, beside = ((distance == away).double() @ smoothing.T for away in (0, 1))
    masks = torch.einsum("ay,bx->abyx", centre, centre + beside)
    masks += torch.einsum("ay,bx->abyx", beside, centre)
    return (masks / masks.amax((2, 3), keepdim=True)).flatten(0, 1).to(device, torch.float32)
