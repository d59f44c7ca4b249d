"""One decision of a network as a plain chain of layers, which is all that Captum's LRP can follow.

The layers are found by running the network, so its class and its `forward` may be anything. A
recurrent cell's gates and memory become constants, as in Arras et al. 2017.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as f

from rightreason.stimuli.explanations.saliency.probe import Probe

POOLS = (nn.MaxPool2d, nn.AvgPool2d, nn.AdaptiveAvgPool2d)
LAYERS = (nn.Linear, nn.Conv2d, nn.BatchNorm2d, *POOLS, nn.LSTMCell, nn.GRUCell, nn.LSTM)
ACTIVATIONS = (torch.clone, f.relu, f.tanh, f.elu, f.leaky_relu, f.gelu, f.silu, f.sigmoid)


class NoChain(Exception):
    """Its message follows the agent's name."""


class Call(NamedTuple):
    layer: nn.Module
    inputs: tuple[Any, ...]
    output: Tensor
    result: Tensor
    """`output` before any activation in place."""


class Between(nn.Module):
    """An activation, and the shape that the next layer takes."""

    def __init__(self, activation: Callable[[Tensor], Tensor], shape: Sequence[int]) -> None:
        super().__init__()
        self.activation, self.shape = activation, shape

    def forward(self, values: Tensor) -> Tensor:
        return self.activation(values).reshape(self.shape)


def traced(probe: Probe, frame: Tensor) -> tuple[list[Call], Tensor]:
    """Each call of a layer, in order, and the answer."""
    calls: list[Call] = []

    def note(layer: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        output = output[0] if isinstance(output, tuple) else output
        calls.append(Call(layer, inputs, output, output.detach().clone()))

    modules = probe.policy.modules() if isinstance(probe.policy, nn.Module) else ()
    hooks = [each.register_forward_hook(note) for each in modules if type(each) in LAYERS]
    try:
        return calls, probe(frame)
    finally:
        for hook in hooks:
            hook.remove()


def chain_of(calls: Sequence[Call], target: Tensor, frame: Tensor) -> tuple[Tensor, list[Any]]:
    """The first layer's input, and copies of the layers that lead from it to `target`."""
    calls = [call for call in calls if call.output.requires_grad]
    outputs = [call.output for call in calls]
    slopes = outputs and torch.autograd.grad(target, outputs, retain_graph=True, allow_unused=True)
    # Both heads come in one tensor, so the other head's layers have a slope too: of zero.
    used = [(c, s) for c, s in zip(calls, slopes, strict=True) if s is not None and s.any()]
    if not calls:
        raise NoChain("is not a torch module with such layers")
    if not torch.autograd.grad(target, frame, retain_graph=True)[0].any():  # It is saturated.
        return frame, [Between(torch.clone, (1, -1)), _linear(frame.new_zeros(1, frame.numel()))]
    layers: list[Any] = []
    for (call, _), before in zip(used, [None, *(call for call, _ in used)], strict=False):
        given = call.inputs[0].detach()
        shape = (1, -1) if isinstance(call.layer, nn.LSTM) else given.shape
        layers += [Between(_activation(before, given) if before else torch.clone, shape)]
        layers += _plain(call)
    first = used[0][0].inputs[0] if used else None
    if first is None or not _is_rearranged(first, frame):
        raise NoChain("mixes its observation before the first of them, or goes round them")
    return first, [*layers, Between(torch.clone, (1, -1)), _linear(used[-1][1].reshape(1, -1))]


def as_frame(values: Tensor, first: Tensor, frame: Tensor) -> Tensor:
    """`values` of the first layer's input, which may be the frame scaled and with axes swapped."""
    moved, scale = (
        torch.autograd.grad(first, frame, weights, retain_graph=True)[0]
        for weights in (values, torch.ones_like(first))
    )
    return torch.where(scale != 0, moved / scale, 0)


def _is_rearranged(first: Tensor, frame: Tensor) -> bool:
    """Then random marks of 0 and 1 come through unblended."""
    marks = torch.randint(2, first.shape, generator=torch.Generator().manual_seed(0))
    moved = as_frame(marks.to(first), first, frame)
    return torch.allclose(moved, moved.round().clamp(0, 1), atol=1e-4)


def _activation(before: Call, given: Tensor) -> Callable[[Tensor], Tensor]:
    for activation in ACTIVATIONS if before.result.numel() == given.numel() else ():
        if torch.allclose(activation(before.result).flatten(), given.flatten(), atol=1e-5):
            return activation
    raise NoChain(f"branches, or does something else, after a {type(before.layer).__name__}")


def _linear(weight: Tensor, bias: Tensor | None = None) -> nn.Linear:
    layer = nn.Linear(1, 1, device="meta")
    layer.weight = nn.Parameter(weight.detach().clone())
    layer.bias = nn.Parameter(weight.new_zeros(len(weight)) if bias is None else bias.detach())
    return layer


@torch.no_grad()
def _plain(call: Call) -> list[nn.Module]:
    layer, (given, *memory) = call.layer, call.inputs
    if not isinstance(layer, nn.RNNCellBase | nn.LSTM):
        return [copy.deepcopy(layer)]
    if not memory or not layer.bias or getattr(layer, "bidirectional", False):
        raise NoChain(f"has a {type(layer).__name__} without memory or biases, or one of two ways")
    if isinstance(layer, nn.GRUCell):
        return list(_gru(given[0], memory[0][0], *layer.parameters()))
    stack = layer.all_weights if isinstance(layer, nn.LSTM) else [list(layer.parameters())]
    layers: list[nn.Module] = []
    hidden, cell = (each.reshape(len(stack), -1) for each in memory[0])
    for weights, *state in zip(stack, hidden, cell, strict=True):
        signal = nn.Sequential(*layers)(given.reshape(1, -1))[0]
        layers += _lstm(signal, *state, *weights)
    return layers


def _lstm(given: Tensor, hidden: Tensor, cell: Tensor, *weights: Tensor) -> Iterator[nn.Module]:
    from_input, from_hidden, *biases = weights
    constant = from_hidden @ hidden + sum(biases)
    admit, retain, _, reveal = (from_input @ given + constant).sigmoid().chunk(4)
    yield _linear(from_input.chunk(4)[2], constant.chunk(4)[2])
    yield Between(f.tanh, (1, -1))
    yield _linear(admit.diag(), retain * cell)
    yield Between(f.tanh, (1, -1))
    yield _linear(reveal.diag())


def _gru(given: Tensor, hidden: Tensor, *weights: Tensor) -> Iterator[nn.Module]:
    from_input, from_hidden, input_bias, hidden_bias = weights
    remembered = from_hidden @ hidden + hidden_bias
    reset, update, _ = (from_input @ given + input_bias + remembered).sigmoid().chunk(3)
    constant = input_bias.chunk(3)[2] + reset * remembered.chunk(3)[2]
    yield _linear(from_input.chunk(3)[2], constant)
    yield Between(f.tanh, (1, -1))
    yield _linear((1 - update).diag(), update * hidden)
