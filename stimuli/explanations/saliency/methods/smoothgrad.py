"""Smilkov et al. 2017: the gradient, averaged over noisy copies of the frame. Captum's."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from captum.attr import NoiseTunnel, Saliency
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores
from rightreason.stimuli.play.episode import Step

COPIES = 32
NOISE = 0.15
"""The standard deviation, as a share of each entry's range."""


@torch.enable_grad()
def smoothgrad(agent: Agent, step: Step, signed: bool = False) -> Scores:
    probe = Probe.of(agent, step)
    probe.gradients(probe.frame[None])  # Says why, if there are none.
    ranges, maps = torch.from_numpy(_ranges(agent)).to(probe.frame), {}

    # Captum takes one level of noise, so it works on changes in units of each entry's range.
    def answer(target: Callable[[Tensor], Tensor], change: Tensor) -> Tensor:
        return target(probe(probe.frame + change * ranges))

    for head, target in probe.targets().items():
        if head == "actor" or not signed:
            # The same noise at every decision keeps the method pure, and its video calm.
            with torch.random.fork_rng([] if probe.frame.is_cpu else [probe.frame.device]):
                torch.manual_seed(0)
                mean = NoiseTunnel(Saliency(partial(answer, target))).attribute(
                    torch.zeros_like(probe.frame)[None].requires_grad_(),
                    nt_samples=COPIES,
                    stdevs=NOISE,
                    abs=False,
                )
            maps[head] = probe.places.mean((mean[0] if signed else mean[0].abs()) / ranges)
    return as_scores(maps)


def _ranges(agent: Agent) -> np.ndarray:
    """From black to white or, for a feature, twice its reach in a sample of random play."""
    if agent.environment is None:
        return np.ones(1)
    layout, sample = agent.environment.layout, agent.environment.sample
    ranges = 2 * np.abs(sample.reshape(len(sample), -1) - layout.usual).max(0)
    for picture in layout.pictures:
        ranges[picture.span] = picture.white
    return np.where(ranges > 0, ranges, 1).reshape(layout.shape)
