"""Blurring a frame at each site in turn, by the fastest path that the policy allows."""

import torch
from torch import Tensor

from rightreason.stimuli.agents.networks.changed_cells import has_windows
from rightreason.stimuli.explanations.saliency.blur import blur_change, site_masks
from rightreason.stimuli.explanations.saliency.general_sweep import general_sweep
from rightreason.stimuli.explanations.saliency.probe import Probe
from rightreason.stimuli.explanations.saliency.windowed import windowed_sweep
from rightreason.stimuli.games.placement import sites


def sweep(probe: Probe, draft: bool = False) -> Tensor:
    """The change in the answer at each site, [rows, columns, actions + 1]."""
    if not probe.is_stack:
        return general_sweep(probe, probe.layout)
    side = len(sites(len(probe.frame)))
    if has_windows(probe.policy):
        return windowed_sweep(probe.policy, probe, draft).unflatten(0, (side, side))
    return batched_sweep(probe).unflatten(0, (side, side))


def batched_sweep(probe: Probe) -> Tensor:
    """For any policy."""
    frame, change = probe.frame, blur_change(probe.frame)
    masks = site_masks(len(frame), frame.device).split(probe.batch)
    return probe.answers(torch.addcmul(frame, part, change) for part in masks) - probe.unchanged()
