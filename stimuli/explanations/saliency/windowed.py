"""The exact sweep for the built-in networks, computing only the cells that a mask reaches."""

import math
from typing import TypeGuard, cast

import torch
from torch import Tensor, nn

from rightreason.stimuli.agents.layers import convolutions
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.agents.policy import Policy
from rightreason.stimuli.explanations.saliency.blur import blur_change
from rightreason.stimuli.explanations.saliency.heads import head_answers
from rightreason.stimuli.explanations.saliency.probe import Probe
from rightreason.stimuli.explanations.saliency.receptive_fields import (
    ConvShape,
    Windows,
    frame_reads,
    patches,
    site_windows,
)

CPU_SITES = 32
"""Sites at a time. More fall out of the cache; fewer pay too much for each call into torch."""
DRAFT_FLOOR = 0.005
"""A draft skips the cells where the mask has faded to this share of its peak."""
LOG2_E = 1 / math.log(2)


def has_windows(policy: Policy) -> TypeGuard[ConvNetwork]:
    """Whether the policy is exactly the stack of plain convolutions that it lists."""
    if not isinstance(policy, ConvNetwork):
        return False
    activation, kind = policy.activation, type(policy)
    return (
        all(
            getattr(kind, name) is getattr(ConvNetwork, name)
            for name in ("forward", "features", "normalise")
        )
        and (type(activation) is nn.ReLU or (type(activation) is nn.ELU and activation.alpha == 1))
        and all(_is_plain(conv) for conv in policy.convs)
        and not any(part._forward_hooks or part._forward_pre_hooks for part in policy.modules())
    )


def _is_plain(conv: nn.Module) -> bool:
    return (
        type(conv) is nn.Conv2d
        and (conv.dilation, conv.groups, conv.padding_mode) == ((1, 1), 1, "zeros")
        and conv.bias is not None
        and not isinstance(conv.padding, str)
    )


def layer_shapes(network: ConvNetwork) -> tuple[ConvShape, ...]:
    return tuple(
        ConvShape(conv.kernel_size, conv.stride, cast(tuple[int, ...], conv.padding))
        for conv in convolutions(network)
    )


@torch.no_grad()
def windowed_sweep(network: ConvNetwork, probe: Probe, draft: bool = False) -> Tensor:
    """The change in the answer at each site, [sites, actions + 1]."""
    frame = probe.frame
    sites = CPU_SITES if frame.is_cpu else probe.batch
    floor = DRAFT_FLOOR if draft else 0.0
    batches = site_windows(layer_shapes(network), len(frame), sites, floor, frame.device)
    layers = _Layers(network, probe, batches)
    features = torch.cat([layers.real_features(), *map(layers.features, batches)])
    answers = head_answers(network, features, probe.memory, batches)
    return answers[1:] - answers[0]


class _Layers:
    """The tables of `receptive_fields`, filled for one frame, in buffers that all batches use.

    torch's ELU costs five times its exp2. So the weights of an ELU network are scaled to give
    log2(e) times the usual sums.
    """

    def __init__(self, network: ConvNetwork, probe: Probe, batches: tuple[Windows, ...]) -> None:
        frame, shapes = probe.frame, layer_shapes(network)
        self.is_elu = isinstance(network.activation, nn.ELU)
        factor = LOG2_E if self.is_elu else 1.0
        first, *later = convolutions(network)
        self.changes = patches(blur_change(frame) * network.gain, shapes[0]).flatten(0, 1)
        self.first_weight = (first.weight[:, -1].flatten(1).T * factor).contiguous()
        sums = first(network.normalise(probe.observation[None]))[0] * factor
        self.first_sums = sums.flatten(1).T.contiguous()
        self.weights = [
            (conv.weight.permute(2, 3, 1, 0).flatten(0, 2) * factor).contiguous() for conv in later
        ]
        self.biases = [cast(Tensor, conv.bias) * factor for conv in later]

        reads = frame_reads(shapes, len(frame), frame.device)
        self.real = [len(self.first_sums), *map(len, reads)]
        most = [max(n) for n in zip(self.real, *(w.counts for w in batches), strict=True)]
        self.tables = [
            frame.new_empty(real + 1 + fresh, conv.out_channels)
            for real, fresh, conv in zip(self.real, most, convolutions(network), strict=True)
        ]
        inputs = (n * len(weight) for n, weight in zip(most[1:], self.weights, strict=True))
        self.scratch = frame.new_empty(max([*inputs, *(table.numel() for table in self.tables)]))
        for table, real in zip(self.tables, self.real, strict=True):
            table[real] = 0
        self._activate(self.tables[0][: self.real[0]].copy_(self.first_sums))
        self._convolve(reads, starts=[0] * len(self.real))

    def real_features(self) -> Tensor:
        return self.tables[-1][None, : self.real[-1]]

    def features(self, windows: Windows) -> Tensor:
        """The last layer, [sites, cells, channels]."""
        starts = [real + 1 for real in self.real]
        sums = self.tables[0][starts[0] : starts[0] + len(windows.cells)]
        torch.index_select(self.first_sums, 0, windows.cells, out=sums)
        changes = self.changes.index_select(0, windows.cells).mul_(windows.masks)
        self._activate(sums.addmm_(changes, self.first_weight))
        self._convolve(windows.reads, starts)
        cells = self.tables[-1].index_select(0, windows.features.flatten())
        return cells.unflatten(0, windows.features.shape)

    def _convolve(self, reads: tuple[Tensor, ...], starts: list[int]) -> None:
        for index, read in enumerate(reads):
            source, start = self.tables[index], starts[index + 1]
            inputs = self.scratch[: read.numel() * source.shape[1]].view(read.numel(), -1)
            torch.index_select(source, 0, read.view(-1), out=inputs)
            sums = self.tables[index + 1][start : start + len(read)]
            weight = self.weights[index]
            torch.addmm(self.biases[index], inputs.view(-1, len(weight)), weight, out=sums)
            self._activate(sums)

    def _activate(self, sums: Tensor) -> None:
        if not self.is_elu:
            sums.relu_()
            return
        below = self.scratch[: sums.numel()].view_as(sums)
        # The floor keeps clear of denormal numbers, which are slow.
        torch.clamp(sums, -60, 0, out=below).exp2_().sub_(1)
        torch.add(below, sums.relu_(), alpha=1 / LOG2_E, out=sums)
