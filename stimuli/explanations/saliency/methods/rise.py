"""Petsiuk et al. 2018: average random smooth masks, weighted by the output under each."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores
from rightreason.stimuli.play.episode import Step

MASKS, CELLS, KEEP = 1024, 8, 0.5


def rise(agent: Agent, step: Step) -> Scores:
    """Less the mean output, which would light every pixel alike."""
    probe = Probe.of(agent, step)
    masks = random_masks(len(probe.frame), probe.frame.device)
    answers = probe.answers(part * probe.frame for part in masks.split(probe.batch))
    chance = answers[:, :-1].softmax(1)[:, probe.targets()["actor"]]
    outputs = torch.stack([chance, answers[:, -1]])
    weights = (outputs - outputs.mean(1, keepdim=True)) / (MASKS * KEEP)
    actor, critic = torch.tensordot(weights, masks, dims=1)
    return as_scores({"actor": actor.clamp(min=0), "critic": critic.abs()})


@lru_cache(maxsize=2)
def random_masks(size: int, device: torch.device) -> Tensor:
    """The same for every frame, so that the maps of a clip do not flicker with their noise."""
    random = np.random.default_rng(0)
    cell = -(-size // CELLS)
    coarse = torch.from_numpy(random.random((MASKS, 1, CELLS, CELLS)) < KEEP).float()
    smooth = interpolate(coarse, size + cell, mode="bilinear")[:, 0]
    corners = random.integers(cell, size=(MASKS, 2))
    crops = [mask[y : y + size, x : x + size] for mask, (y, x) in zip(smooth, corners, strict=True)]
    return torch.stack(crops).to(device)
