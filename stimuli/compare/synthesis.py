"""Inputs that excite a filter or an output, found by gradient ascent."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import conv2d, one_hot, pad

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.layers import convolutions, receptive_field
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.compare.recording import Arrays
from rightreason.stimuli.play.episode import Episode

ITERATIONS = 120
STEP = 0.04
"""The most that a pixel moves in an iteration."""
SMOOTHING, SHRINKING = 0.03, 0.1
"""The weights of total variation and of the distance from the start, where the objective's
steepest pixel has a slope of 1."""
JITTER = 1
"""Pixels."""

Objective = Callable[[Tensor], Tensor]
"""From a batch of inputs to the quantity that each one should raise."""
USUAL_STEPS = 100
"""The mean observation of this many decisions is where the synthesis of an output starts."""


def synthesise_filters(network: ConvNetwork, depth: int, seed: int = 0) -> Arrays:
    """For each filter of a layer, from grey, the patch that excites a unit mid-frame.

    The arrays are `inputs` [filters, frames, size, size] in [0, 1], and the unit's input to its
    activation function `before` and `after`. A single unit has a fixed place, so gets no jitter.
    """
    convs = convolutions(network)[: depth + 1]
    size = receptive_field(convs).size
    corner = (len(network.centre) - size) // 2
    centre = network.centre[corner : corner + size, corner : corner + size]

    def excitement(patches: Tensor) -> Tensor:
        # Without padding, a receptive field comes out as exactly one unit for each filter.
        layer = (patches - centre) * network.gain
        for conv in convs:
            layer = conv2d(layer, conv.weight, conv.bias, conv.stride)
            layer = layer if conv is convs[-1] else network.activation(layer)
        return layer.flatten(1).diagonal()

    grey = torch.full((convs[-1].out_channels, convs[0].in_channels, size, size), 0.5)
    return _ascend(excitement, grey, seed, jitter=0)


def synthesise_outputs(network: ConvNetwork, usual: Tensor, seed: int = 0) -> Arrays:
    """From the observation `usual`, the input that most favours each action, and then the value.

    An action's objective is its logit less the mean logit. The memory is that of a new game.
    """
    actions = network.actor.out_features
    chosen = one_hot(torch.arange(actions + 1))

    def preference(observations: Tensor) -> Tensor:
        logits, value, _ = network(observations, network.initial_memory(len(observations)))
        outputs = torch.cat([logits - logits.mean(1, keepdim=True), value[:, None]], dim=1)
        return (outputs * chosen).sum(1)

    return _ascend(preference, usual.expand(actions + 1, -1, -1, -1), seed, JITTER)


def _ascend(objective: Objective, start: Tensor, seed: int, jitter: int) -> Arrays:
    random = torch.Generator().manual_seed(seed)
    inputs = (start + 0.01 * torch.randn(start.shape, generator=random)).clamp(0, 1)
    for iteration in range(ITERATIONS):
        # Only the change is shifted: a shifted background would be a change of its own.
        right, down = torch.randint(-jitter, jitter + 1, (2,), generator=random).tolist()
        change = inputs - start
        pull = _slope(objective, start + _shifted(change, right, down))
        pull = _shifted(pull, -right, -down)
        pull = pull / pull.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-20)
        move = (pull - _slope(_penalty, change)).clamp(-1, 1)
        inputs = (inputs + STEP * (1 - iteration / ITERATIONS) * move).clamp(0, 1)
    with torch.no_grad():
        before, after = objective(start), objective(inputs)
    return {"inputs": inputs.numpy(), "before": before.numpy(), "after": after.numpy()}


def _shifted(images: Tensor, right: int, down: int) -> Tensor:
    return pad(images, (right, -right, down, -down))


def _penalty(change: Tensor) -> Tensor:
    variation = change.diff(dim=2).abs().sum() + change.diff(dim=3).abs().sum()
    return SMOOTHING * variation + SHRINKING * change.square().sum()


@torch.enable_grad()
def _slope(function: Objective, at: Tensor) -> Tensor:
    at = at.detach().requires_grad_()
    return torch.autograd.grad(function(at).sum(), at)[0]


def synthesise(agent: Agent, network: ConvNetwork, depth: int, seed: int) -> Arrays:
    """For the convolution at `depth`; past the last one, for the outputs."""
    if depth < len(network.convs):
        return synthesise_filters(network, depth, seed)
    usual = torch.stack([step.observation for step in Episode(agent, seed).play(USUAL_STEPS)])
    return synthesise_outputs(network, usual.mean(0), seed) | {"start": usual.mean(0).numpy()}
