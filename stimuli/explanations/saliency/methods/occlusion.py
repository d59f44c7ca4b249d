"""Zeiler and Fergus 2014, through Captum: blank each part of the frame in turn."""

from collections.abc import Callable

import torch
from captum.attr import FeatureAblation, Occlusion
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores, sized
from rightreason.stimuli.games.layout import ObservationLayout
from rightreason.stimuli.play.episode import Step

WINDOW, STRIDE = 10, 5
TILES = 12
"""Along each side of a Gymnasium picture."""


def occlusion(agent: Agent, step: Step, signed: bool = False) -> Scores:
    """Each output's mean change. A blank has its picture's median level."""
    probe = Probe.of(agent, step)
    targets = probe.targets()

    def outputs(frames: Tensor) -> Tensor:
        answers = probe(frames.reshape(-1, *probe.frame.shape))
        return torch.stack([target(answers) for target in targets.values()], dim=1)

    if not probe.is_stack:
        changes = _by_tiles(outputs, probe, probe.layout)
    else:
        changes = Occlusion(outputs).attribute(
            probe.frame[None],
            sliding_window_shapes=(WINDOW, WINDOW),
            strides=STRIDE,
            baselines=float(probe.frame.median()),
            perturbations_per_eval=probe.batch,
        )
    maps = (probe.places.mean(change.reshape(probe.frame.shape)) for change in changes)
    return as_scores(sized(dict(zip(targets, maps, strict=True)), signed))


def _by_tiles(
    outputs: Callable[[Tensor], Tensor], probe: Probe, layout: ObservationLayout
) -> Tensor:
    flat, blank = probe.frame.reshape(1, -1), probe.places.nothing.reshape(1, -1).clone()
    groups = [torch.arange(len(layout.features))]
    first = len(layout.features)
    for picture in layout.pictures:
        blank[:, picture.span] = flat[:, picture.span].median()
        down, across = (torch.arange(n) * min(n, TILES) // n for n in picture.grid)
        tiles = first + down[:, None] * (across[-1] + 1) + across
        groups.insert(-1, tiles.ravel())
        first = int(tiles.max()) + 1
    mask = probe.places.spread(torch.cat(groups)[None].to(flat.device)).reshape(1, -1)
    ablation = FeatureAblation(outputs)
    return ablation.attribute(flat, blank, feature_mask=mask, perturbations_per_eval=probe.batch)
