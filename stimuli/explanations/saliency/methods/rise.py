"""Petsiuk et al. 2018: average random smooth masks, weighted by the output under each."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores, sized
from rightreason.stimuli.games.layout import ObservationLayout
from rightreason.stimuli.play.episode import Step

MASKS, CELLS, KEEP = 1024, 8, 0.5


def rise(agent: Agent, step: Step, signed: bool = False) -> Scores:
    """Less the mean output, which would light every pixel alike."""
    probe = Probe.of(agent, step)
    places, targets = probe.places, probe.targets()
    masks = _masks(probe.layout, probe.frame.device)
    path = probe.frame - places.nothing
    parts = map(places.spread, masks.split(probe.batch))
    answers = probe.answers(torch.addcmul(places.nothing, part, path) for part in parts)
    if agent.declared_outputs("RISE") == "logits":
        answers[:, :-1] = answers[:, :-1].softmax(1)
    outputs = torch.stack([target(answers) for target in targets.values()])
    weights = (outputs - outputs.mean(1, keepdim=True)) / (MASKS * KEEP)
    maps = dict(zip(targets, torch.tensordot(weights, masks, dims=1), strict=True))
    maps["actor"] = maps["actor"] if signed else maps["actor"].clamp(min=0)
    return as_scores(sized(maps, signed))


@lru_cache(maxsize=2)
def _masks(layout: ObservationLayout, device: torch.device) -> Tensor:
    """The same for every frame, so that the maps of a clip do not flicker with their noise."""
    pictures = [_smooth_masks(*part.grid).flatten(1) for part in layout.pictures]
    kept = np.random.default_rng(1).random((MASKS, len(layout.features))) < KEEP
    masks = torch.cat([*pictures, torch.from_numpy(kept).float()], dim=1)
    return masks.reshape(MASKS, *layout.map_shape).to(device)


def _smooth_masks(rows: int, columns: int) -> Tensor:
    random, cell = np.random.default_rng(0), -(-max(rows, columns) // CELLS)
    coarse = torch.from_numpy(random.random((MASKS, 1, CELLS, CELLS)) < KEEP).float()
    smooth = interpolate(coarse, (rows + cell, columns + cell), mode="bilinear")[:, 0]
    corners = zip(smooth, random.integers(cell, size=(MASKS, 2)), strict=True)
    return torch.stack([mask[y : y + rows, x : x + columns] for mask, (y, x) in corners])
