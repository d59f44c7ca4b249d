"""Random changes to what a student learns from. The battery's are stronger, or of other kinds."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rightreason.stimuli.explanations.saliency.blur import BLUR_SIGMA, site_masks, smoother
from rightreason.stimuli.play import changes

MOST_GRAIN, MOST_BRIGHTNESS, MOST_CONTRAST, MOST_SHIFT = 0.05, 0.15, 0.3, 2
MOST_SPECKS, LARGEST_SPECKS = 6, (2, 2, 6)
SMUDGES = 5
CHANCE = 0.6
"""Of each change, at full strength."""
ALIKE = 16
"""So many samples share one draw of the changes."""


def augment(
    frames: Tensor, ignored: Sequence[changes.Region], strength: float, random: np.random.Generator
) -> Tensor:
    """Bytes as [batch, height, width, stack], to changed observations."""
    parts = (part.permute(0, 3, 1, 2).float().mul_(1 / 255) for part in frames.split(ALIKE))
    return torch.cat([_change(part, ignored, CHANCE * strength, random) for part in parts])


def _change(
    frames: Tensor, ignored: Sequence[changes.Region], chance: float, random: np.random.Generator
) -> Tensor:
    for region in ignored:
        # From another sample, so that it looks usual and says nothing.
        frames[..., *region] = frames[..., *region].roll(1, dims=0)
        if random.random() < chance / 2:
            frames = changes.hide(frames, region)
    if random.random() < chance:
        frames = changes.shift(frames, *random.integers(-MOST_SHIFT, MOST_SHIFT + 1, size=2))
    if random.random() < chance:
        count = random.integers(1, MOST_SPECKS + 1)
        frames = changes.specks(frames, int(count), random.choice(LARGEST_SPECKS), random)
    if random.random() < chance:
        brightness, contrast = random.uniform(-1, 1, size=2)
        frames = changes.relight(frames, MOST_BRIGHTNESS * brightness, 1 + MOST_CONTRAST * contrast)
    if random.random() < chance:
        _smudge(frames[:, -1], random)
    if random.random() < chance:
        frames = changes.grain(frames, random.uniform(0, MOST_GRAIN), random)
    return frames


def _smudge(newest: Tensor, random: np.random.Generator) -> None:
    """Or else a wall that is blurred in one frame passes for movement, and saliency lies on it."""
    size = newest.shape[-1]
    masks = site_masks(size, newest.device)
    mask = masks[random.integers(len(masks), size=SMUDGES)].amax(0)
    smoothing, sharp = smoother(size, BLUR_SIGMA).to(newest), newest.contiguous()
    newest.copy_(sharp.lerp(smoothing @ sharp @ smoothing.T, mask))


def motion_part(filters: Tensor) -> Tensor:
    """The nearest filters that sum to zero over the stacked frames, and so see only movement."""
    return filters - filters.mean(dim=1, keepdim=True)
