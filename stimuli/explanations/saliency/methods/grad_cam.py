"""Selvaraju et al. 2017: the last convolution's channels, weighted by their mean gradients."""

import numpy as np
import torch
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.layers import convolutions, receptive_field
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.explanations.saliency.method import Map, Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores
from rightreason.stimuli.games.placement import interpolation
from rightreason.stimuli.play.episode import Step
from rightreason.study.errors import UserError


@torch.enable_grad()
def grad_cam(agent: Agent, step: Step) -> Scores:
    probe = Probe.of(agent, step)
    if len(probe.layout.pictures) != 1:
        raise UserError("grad-cam needs an observation with just one picture. Use 'perturbation'.")
    layers, answer = _layers(probe)
    maps = {}
    for head, target in probe.targets().items():
        # A critic may have convolutions of its own.
        gradients = torch.autograd.grad(
            target(answer), layers, retain_graph=True, allow_unused=True
        )
        used = [pair for pair in zip(layers, gradients, strict=True) if pair[1] is not None]
        layer, gradient = used[-1] if used else (layers[-1], torch.zeros_like(layers[-1]))
        maps[head] = (gradient.mean((2, 3), keepdim=True) * layer).sum(1)[0].relu()
    return {head: _enlarged(probe, coarse) for head, coarse in as_scores(maps).items()}


def _enlarged(probe: Probe, coarse: Map) -> Map:
    sides = probe.layout.pictures[0].grid
    down, across = (
        interpolation(_centres(probe, cells, side), np.arange(side, dtype=np.float64))
        for cells, side in zip(coarse.shape, sides, strict=True)
    )
    features = np.zeros(len(probe.layout.features), np.float32)
    return np.append(down @ coarse @ across.T, features).reshape(probe.places.shape)


def _layers(probe: Probe) -> tuple[list[Tensor], Tensor]:
    """Each convolution's output, and the answer. An activation in place is included."""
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
    return outputs, answer


def _centres(probe: Probe, cells: int, side: int) -> np.ndarray:
    """The pixel in the middle of each cell's receptive field."""
    centres = np.arange(cells, dtype=np.float64)
    if not isinstance(probe.policy, ConvNetwork):
        return (centres + 0.5) * side / cells - 0.5
    field = receptive_field(convolutions(probe.policy))
    return centres * field.stride + field.first + (field.size - 1) / 2
