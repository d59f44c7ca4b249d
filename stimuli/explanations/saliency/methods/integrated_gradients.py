"""Sundararajan et al. 2017: the gradient, averaged along the line from black to the frame."""

import numpy as np
import torch

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores
from rightreason.stimuli.play.episode import Step

POINTS = 32


def integrated_gradients(agent: Agent, step: Step) -> Scores:
    """The size of each pixel's attribution. Both heads share one forward pass."""
    probe = Probe.of(agent, step)
    nodes, weights = (
        torch.from_numpy(values).to(probe.frame)[:, None, None]
        for values in np.polynomial.legendre.leggauss(POINTS)
    )
    gradients = probe.gradients((nodes + 1) / 2 * probe.frame)
    means = {head: (along * weights).sum(0) / 2 for head, along in gradients.items()}
    return as_scores({head: (mean * probe.frame).abs() for head, mean in means.items()})
