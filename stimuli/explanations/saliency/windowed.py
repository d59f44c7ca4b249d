"""The exact sweep for the built-in networks, computing only the cells that a mask reaches."""

import math
import threading
from collections.abc import Iterator
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from rightreason.stimuli.agents.layers import convolutions
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.explanations.saliency.blur import blur_change
from rightreason.stimuli.explanations.saliency.heads import SharedHead
from rightreason.stimuli.explanations.saliency.probe import Probe
from rightreason.stimuli.explanations.saliency.receptive_fields import (
    ConvShape,
    patches,
    site_windows,
)

CPU_NUMBERS = 2**18
"""Inputs at a time. More fall out of the cache; fewer pay too much for each call into torch."""
DRAFT_FLOOR = 0.005
"""A draft skips the cells where the mask has faded to this share of its peak."""
LOG2_E = 1 / math.log(2)

_last = threading.local()


def layer_shapes(network: ConvNetwork) -> tuple[ConvShape, ...]:
    return tuple(
        ConvShape(conv.kernel_size, conv.stride, cast(tuple[int, ...], conv.padding))
        for conv in convolutions(network)
    )


@torch.no_grad()
def windowed_sweep(network: ConvNetwork, probe: Probe, draft: bool = False) -> Tensor:
    """The change in the answer at each site, [sites, actions + 1]."""
    layers: _Layers | None = getattr(_last, "layers", None)
    _last.layers = None  # An interrupted sweep leaves its tables half written.
    if layers is None or not layers.follows(network, probe, draft):
        layers = _Layers(network, probe, draft)
    answers = layers.head.answers(layers.features(probe.observation), probe.memory)
    _last.layers = layers
    return answers[1:] - answers[0]


class _Layers:
    """The tables of `receptive_fields`.

    From one decision to the next most of a frame stays as it was, and so do the cells that read
    only that part. Those rows are kept.

    torch's ELU costs five times its exp2. So the weights of an ELU network are scaled to give
    log2(e) times the usual sums.
    """

    def __init__(self, network: ConvNetwork, probe: Probe, draft: bool) -> None:
        frame, self.shapes = probe.frame, layer_shapes(network)
        self.network, self.draft, self.mark = network, draft, _mark(network)
        floor, convs = DRAFT_FLOOR if draft else 0.0, convolutions(network)
        self.windows = site_windows(self.shapes, len(frame), floor, frame.device)
        self.head = SharedHead(network, self.windows.changed_rows)
        self.is_elu = isinstance(network.activation, nn.ELU)
        factor = LOG2_E if self.is_elu else 1.0
        self.first_weight = convs[0].weight.flatten(2).permute(1, 2, 0).contiguous() * factor
        self.weights = [
            (conv.weight.permute(2, 3, 1, 0).flatten(0, 2) * factor).contiguous()
            for conv in convs[1:]
        ]
        self.biases = [cast(Tensor, conv.bias) * factor for conv in convs]
        self.tables, self.most_cells, sizes = [], [], []
        for starts, weight in zip(
            self.windows.starts, [self.first_weight[-1], *self.weights], strict=True
        ):
            self.tables.append(frame.new_zeros(starts[-1] + 1, weight.shape[1]))
            numbers = int(np.diff(starts).max()) * max(weight.shape)
            self.most_cells.append(CPU_NUMBERS // numbers + 1 if frame.is_cpu else len(starts))
            sizes.append(self.most_cells[-1] * numbers)
        self.scratch = frame.new_empty(max(sizes))
        self.observation: Tensor | None = None
        self.inputs: Tensor | None = None

    def follows(self, network: ConvNetwork, probe: Probe, draft: bool) -> bool:
        """Only within one pass over a game, so that rounding never depends on earlier tasks."""
        is_next = probe.previous is self.observation and probe.observation.is_cpu
        is_same = network is self.network and draft == self.draft
        return is_next and is_same and _mark(network) == self.mark

    def features(self, observation: Tensor) -> Tensor:
        """The last layer, [1 + sites, cells, channels], of which the first is the real frame's."""
        stale = self._first_layer(observation)
        for layer, cells in enumerate(self.windows.cell_reads, 1):
            # The padding is new only with the first frame. Some cells may read nothing else.
            stale = np.asarray(np.append(stale, stale.all())[cells].any(1))
            self._convolve(layer, stale)
        rows = self.windows.features
        return self.tables[-1].index_select(0, rows.flatten()).unflatten(0, rows.shape)

    def _first_layer(self, observation: Tensor) -> NDArray[np.bool_]:
        """Returns the cells that differ from the last decision's."""
        network, masks, self.observation = self.network, self.windows.masks, observation
        change = blur_change(observation[-1]) * network.gain
        planes = torch.cat([network.normalise(observation[None])[0], change[None]])
        inputs = patches(planes, self.shapes[0]).movedim(0, 2).reshape(len(masks), -1)
        before, self.inputs = self.inputs, inputs
        stale = np.ones(len(masks), bool)
        if before is not None:
            stale = (inputs.numpy() != before.numpy()).any(1)
        seen, changes = inputs.tensor_split([-masks.shape[-1]], dim=1)
        real = torch.addmm(self.biases[0], seen, self.first_weight.flatten(0, 1))[:, None]
        # All the sites at a cell mask the same change, so that goes into the cell's weights.
        weights = changes[..., None] * self.first_weight[-1]
        table = self.tables[0][:-1].unflatten(0, masks.shape[:2])
        for first, end in _runs(stale, self.most_cells[0]):
            sums = torch.bmm(masks[first:end], weights[first:end], out=table[first:end])
            self._activate(sums.add_(real[first:end]))
        return stale

    def _convolve(self, layer: int, stale: NDArray[np.bool_]) -> None:
        source, table = self.tables[layer - 1 : layer + 1]
        starts, reads = self.windows.starts[layer], self.windows.reads[layer - 1]
        weight, bias, channels = self.weights[layer - 1], self.biases[layer], source.shape[1]
        for first, end in _runs(stale, self.most_cells[layer]):
            rows = slice(starts[first], starts[end])
            read = reads[rows].view(-1)
            inputs = self.scratch[: read.numel() * channels]
            torch.index_select(source, 0, read, out=inputs.view(-1, channels))
            self._activate(
                torch.addmm(bias, inputs.view(-1, weight.shape[0]), weight, out=table[rows])
            )

    def _activate(self, sums: Tensor) -> None:
        if not self.is_elu:
            sums.relu_()
            return
        below = self.scratch[: sums.numel()].view_as(sums)
        # The floor keeps clear of denormal numbers, which are slow.
        torch.clamp(sums, -60, 0, out=below).exp2_().sub_(1)
        torch.add(below, sums.relu_(), alpha=1 / LOG2_E, out=sums)


def _mark(network: ConvNetwork) -> list[float]:
    """Tells whether the weights have been changed in place."""
    return [float(each[:2].sum()) for each in network.parameters() if each.is_cpu]


def _runs(stale: NDArray[np.bool_], most: int) -> Iterator[tuple[int, int]]:
    """The first and one past the last of each run of at most so many stale cells."""
    edges = np.flatnonzero(np.diff(stale, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2).tolist():
        yield from pairwise([*range(start, end, most), end])
