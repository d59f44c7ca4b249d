"""Sundararajan et al. 2017: the gradient, averaged along the line from nothing to the frame."""

import numpy as np
import torch

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores, sized
from rightreason.stimuli.play.episode import Step

POINTS = 32


def integrated_gradients(agent: Agent, step: Step, signed: bool = False) -> Scores:
    """Each place's attribution. Unlike Captum's, both heads share one forward pass."""
    probe = Probe.of(agent, step)
    nodes, weights = (
        torch.from_numpy(values).to(probe.frame).reshape(-1, *[1] * probe.frame.dim())
        for values in np.polynomial.legendre.leggauss(POINTS)
    )
    places = probe.places
    path = probe.frame - places.nothing
    gradients = probe.gradients(places.nothing + (nodes + 1) / 2 * path)
    means = {head: (along * weights).sum(0) / 2 for head, along in gradients.items()}
    return as_scores(
        sized({head: places.mean(mean * path) for head, mean in means.items()}, signed)
    )
