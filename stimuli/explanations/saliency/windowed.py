"""The exact sweep for the built-in networks, computing only the cells that a mask reaches."""

import math
import threading
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from rightreason.stimuli.agents.layers import convolutions
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.agents.networks.changed_cells import put_rows
from rightreason.stimuli.explanations.saliency.blur import blur_change
from rightreason.stimuli.explanations.saliency.heads import SharedHead
from rightreason.stimuli.explanations.saliency.probe import Probe
from rightreason.stimuli.explanations.saliency.receptive_fields import (
    ConvShape,
    Windows,
    frame_window,
    patches,
    site_windows,
)

CPU_SITES, NARROW = 32, 16
"""Sites at a time, or twice as many if the first layer is narrow. More fall out of the cache;
fewer pay too much for each call into torch."""
DRAFT_FLOOR = 0.005
"""A draft skips the cells where the mask has faded to this share of its peak."""
MOST_STALE = 0.7
"""With more of a frame changed, picking the cells out costs more than it saves."""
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
    """The tables of `receptive_fields`, one set for each batch of sites.

    From one decision to the next most of a frame stays as it was, and so do the cells that read
    only that part. Those rows are kept.

    torch's ELU costs five times its exp2. So the weights of an ELU network are scaled to give
    log2(e) times the usual sums.
    """

    def __init__(self, network: ConvNetwork, probe: Probe, draft: bool) -> None:
        frame, self.shapes = probe.frame, layer_shapes(network)
        self.network, self.draft, self.mark = network, draft, _mark(network)
        convs = convolutions(network)
        on_cpu = CPU_SITES * (2 if convs[0].out_channels <= NARROW else 1)
        sites = on_cpu if frame.is_cpu else probe.batch
        floor = DRAFT_FLOOR if draft else 0.0
        self.batches = site_windows(self.shapes, len(frame), sites, floor, frame.device)
        self.head = SharedHead(network, self.batches)
        self.is_elu = isinstance(network.activation, nn.ELU)
        self.factor = LOG2_E if self.is_elu else 1.0
        self.first, *later = convs
        self.first_weight = (self.first.weight[:, -1].flatten(1).T * self.factor).contiguous()
        self.weights = [
            (conv.weight.permute(2, 3, 1, 0).flatten(0, 2) * self.factor).contiguous()
            for conv in later
        ]
        self.biases = [cast(Tensor, conv.bias) * self.factor for conv in later]

        self.whole = frame_window(self.shapes, len(frame), frame.device)
        self.real = self.whole.counts
        rows = [max(n) for n in zip(self.real, *(w.counts for w in self.batches), strict=True)]

        def table(layer: int, fresh: int) -> Tensor:
            empty = frame.new_empty(self.real[layer] + 1 + fresh, convs[layer].out_channels)
            empty[self.real[layer]] = 0
            return empty

        # The first layer is the largest and the cheapest, so all batches write over one table.
        shared = table(0, rows[0])
        self.real_tables, *self.tables = (
            [shared, *(table(layer, counts[layer]) for layer in range(1, len(convs)))]
            for counts in ([0] * len(convs), *(windows.counts for windows in self.batches))
        )
        widths = [self.first_weight, *self.weights]
        most = max(n * max(weight.shape) for n, weight in zip(rows, widths, strict=True))
        self.sums, self.scratch = frame.new_empty(2, most)
        self.observation: Tensor | None = None
        self.inputs: Tensor | None = None

    def follows(self, network: ConvNetwork, probe: Probe, draft: bool) -> bool:
        """Only within one pass over a game, so that rounding never depends on earlier tasks."""
        is_next = probe.previous is self.observation and probe.observation.is_cpu
        is_same = network is self.network and draft == self.draft
        return is_next and is_same and _mark(network) == self.mark

    def features(self, observation: Tensor) -> Tensor:
        """The last layer, [1 + sites, cells, channels], of which the first is the real frame's."""
        network, self.observation = self.network, observation
        first_sums = self.first(network.normalise(observation[None]))[0] * self.factor
        first_sums = first_sums.flatten(1).T.contiguous()
        changes = patches(blur_change(observation[-1]) * network.gain, self.shapes[0]).flatten(0, 1)
        stale = self._stale(torch.cat([first_sums, changes], dim=1))

        self._activate(self.real_tables[0][: self.real[0]].copy_(first_sums))
        self._convolve(self.real_tables, self.whole, [0] * len(self.real), None)
        features = [self.real_tables[-1][None, : self.real[-1]]]
        starts = [real + 1 for real in self.real]
        for windows, tables in zip(self.batches, self.tables, strict=True):
            for table, real_table in zip(tables[1:], self.real_tables[1:], strict=True):
                table[: len(real_table)] = real_table
            rows = _rows(windows, stale, 0)
            cells, masks = _taken(windows.cells[0], rows), _taken(windows.masks, rows)
            target = tables[0][starts[0] :][: windows.counts[0]]
            sums = self._sums(target, rows)
            torch.index_select(first_sums, 0, cells, out=sums)
            sums.addmm_(_taken(changes, cells).mul_(masks), self.first_weight)
            self._store(sums, target, rows)
            self._convolve(tables, windows, starts, stale)
            last = tables[-1].index_select(0, windows.features.flatten())
            features.append(last.unflatten(0, windows.features.shape))
        return torch.cat(features)

    def _stale(self, inputs: Tensor) -> list[Tensor] | None:
        """For each layer, the cells that must be computed again. None for all of them."""
        before, self.inputs = self.inputs, inputs
        if before is None or not self.weights:
            return None
        stale = [(inputs != before).any(1)]
        for read in self.whole.reads:
            stale.append(pad(stale[-1], (0, 1))[read].any(1))
        needed = torch.zeros(len(inputs) + 1, dtype=torch.bool)
        needed[self.whole.reads[0][stale[1]]] = True
        stale[0] = needed[:-1]
        return None if stale[0].float().mean() > MOST_STALE else stale

    def _convolve(
        self, tables: list[Tensor], windows: Windows, starts: list[int], stale: list[Tensor] | None
    ) -> None:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            source, rows = tables[layer - 1], _rows(windows, stale, layer)
            read = _taken(windows.reads[layer - 1], rows)
            inputs = self.scratch[: read.numel() * source.shape[1]].view(-1, source.shape[1])
            torch.index_select(source, 0, read.view(-1), out=inputs)
            target = tables[layer][starts[layer] :][: windows.counts[layer]]
            sums = self._sums(target, rows)
            torch.addmm(bias, inputs.view(-1, len(weight)), weight, out=sums)
            self._store(sums, target, rows)

    def _sums(self, target: Tensor, rows: Tensor | None) -> Tensor:
        width = target.shape[1]
        return target if rows is None else self.sums[: len(rows) * width].view(-1, width)

    def _store(self, sums: Tensor, target: Tensor, rows: Tensor | None) -> None:
        self._activate(sums)
        if rows is not None:
            put_rows(target, rows.numpy(), sums)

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


def _rows(windows: Windows, stale: list[Tensor] | None, layer: int) -> Tensor | None:
    """Those of a layer's changed cells that must be computed again."""
    if stale is None:
        return None
    return torch.from_numpy(np.flatnonzero(stale[layer].numpy().take(windows.cells[layer].numpy())))


def _taken(table: Tensor, rows: Tensor | None) -> Tensor:
    if rows is not None and not rows.is_cpu:
        return table.index_select(0, rows)
    # On narrow rows numpy is the faster.
    return table if rows is None else torch.from_numpy(table.numpy().take(rows.numpy(), axis=0))
