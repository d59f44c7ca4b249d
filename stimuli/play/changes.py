"""Changes to a picture that would not trouble a person.

Each takes frames as [..., planes, height, width] in [0, 1], treats a whole batch alike, and may
overwrite them.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Region = tuple[slice, slice]
"""Rows and columns."""


def grain(frames: Tensor, level: float, random: np.random.Generator) -> Tensor:
    *_, planes, height, width = frames.shape
    noise = random.standard_normal((height, width, planes), dtype=np.float32)
    return frames.add_(torch.from_numpy(noise).permute(2, 0, 1).to(frames.device), alpha=level)


def relight(frames: Tensor, brightness: float = 0, contrast: float = 1) -> Tensor:
    offset = _newest(frames).mean() * (1 - contrast) + brightness
    return frames.mul_(contrast).add_(offset).clamp_(0, 1)


def uneven_light(frames: Tensor, most: float) -> Tensor:
    """Brighter towards the right."""
    return (frames + torch.linspace(0, most, frames.shape[-1])).clamp_(0, 1)


def scan_lines(frames: Tensor, darker: float) -> Tensor:
    return frames * (1 - darker * (torch.arange(frames.shape[-2]) % 2))[:, None]


def shift(frames: Tensor, down: int, right: int) -> Tensor:
    """The edge that comes free repeats itself."""
    return functional.pad(frames, (right, -right, down, -down), mode="replicate")


def specks(frames: Tensor, count: int, largest: int, random: np.random.Generator) -> Tensor:
    """Still patches of any shade, with sides of 1 to `largest` pixels."""
    for _ in range(count):
        height, width = random.integers(1, largest + 1, size=2)
        frames[..., *_somewhere(frames, height, width, random)] = random.random()
    return frames


def outlines(
    frames: Tensor, count: int, side: int, light: float, random: np.random.Generator
) -> Tensor:
    """Still, hollow squares of light. They hide nothing, and keep off the edges."""
    down, across = (length // 5 for length in frames.shape[-2:])
    middle = frames[..., down:-down, across:-across]
    for _ in range(count):
        square = middle[..., *_somewhere(middle, side, side, random)]
        square += light
        square[..., 1:-1, 1:-1] -= light
    return frames.clamp_(0, 1)


def _newest(frames: Tensor) -> Tensor:
    return frames[(-1,) * (frames.dim() - 2)]


def _somewhere(frames: Tensor, height: int, width: int, random: np.random.Generator) -> Region:
    top, left = random.integers(np.maximum(np.subtract(frames.shape[-2:], (height, width)), 0) + 1)
    return slice(top, top + height), slice(left, left + width)


def hide(frames: Tensor, region: Region) -> Tensor:
    """Each row of the region takes the usual shade of that whole row."""
    frames[..., *region] = _newest(frames)[region[0], ::4].median(-1, keepdim=True).values
    return frames


def move(frames: Tensor, region: Region, share: float) -> Tensor:
    """What is in the region slides by `share` of its longer side, and wraps round."""
    hidden = hide(frames.clone(), region)
    things = (frames - hidden)[..., *region]
    axis = -2 if things.shape[-2] > things.shape[-1] else -1
    hidden[..., *region] += things.roll(round(share * things.shape[axis]), axis)
    return hidden.clamp_(0, 1)
