"""Selvaraju et al. 2017: the last convolution's channels, weighted by their mean gradients."""

import numpy as np
import torch
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.layers import convolutions, receptive_field
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.placement import interpolation
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores
from rightreason.stimuli.play.episode import Step
from rightreason.study.errors import UserError


@torch.enable_grad()
def grad_cam(agent: Agent, step: Step) -> Scores:
    probe = Probe.of(agent, step)
    layer, answer = _last_layer(probe)
    maps = {}
    for head, column in probe.targets().items():
        (gradient,) = torch.autograd.grad(answer[column], layer, retain_graph=True)
        maps[head] = (gradient.mean((2, 3), keepdim=True) * layer).sum(1)[0].relu()
    pixels = np.arange(len(probe.frame), dtype=np.float64)
    down, across = (interpolation(_centres(probe, cells), pixels) for cells in layer.shape[2:])
    return {head: down @ coarse @ across.T for head, coarse in as_scores(maps).items()}


def _last_layer(probe: Probe) -> tuple[Tensor, Tensor]:
    """The layer and the answer. The built-in networks activate in place, so that is included."""
    outputs: list[Tensor] = []
    hooks = [
        layer.register_forward_hook(lambda _layer, _input, output: outputs.append(output))
        for layer in convolutions(probe.policy)
    ]
    try:
        answer = probe(probe.frame[None].clone().requires_grad_())[0]
    finally:
        for hook in hooks:
            hook.remove()
    if not outputs or not outputs[-1].requires_grad:
        raise UserError("grad-cam needs a torch module with a Conv2d layer. Use another method.")
    return outputs[-1], answer


def _centres(probe: Probe, cells: int) -> np.ndarray:
    """The pixel in the middle of each cell's receptive field."""
    centres = np.arange(cells, dtype=np.float64)
    if not isinstance(probe.policy, ConvNetwork):
        return (centres + 0.5) * len(probe.frame) / cells - 0.5
    field = receptive_field(convolutions(probe.policy))
    return centres * field.stride + field.first + (field.size - 1) / 2
