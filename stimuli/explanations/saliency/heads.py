"""A network's head for many variants of one decision, sharing the work that they have in common."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import channel_shuffle, linear

from rightreason.stimuli.agents.layers import convolutions
from rightreason.stimuli.agents.networks import (
    ConvNetwork,
    RecurrentNetwork,
    StackedNetwork,
    lstm_step,
)


class SharedHead:
    def __init__(self, network: ConvNetwork, changed_rows: NDArray[np.bool_]) -> None:
        self._network = network
        # Sites go row by row, so those that reach a row of the last layer follow one another.
        self._reaching = [
            slice(reached.argmax(), len(reached) - reached[::-1].argmax())
            for reached in changed_rows.T
        ]
        if type(network) is RecurrentNetwork:
            weight, self._bias = network.cell.weight_ih, network.cell.bias_ih
        elif type(network) is StackedNetwork:
            weight, self._bias = network.dense.weight, network.dense.bias
        else:
            return
        # Puts the columns in cell order, faster than copying a transposed view.
        as_image = weight[None, None].permute(0, 3, 1, 2)
        self._weight = channel_shuffle(as_image, convolutions(network)[-1].out_channels)[0, :, 0]

    def answers(self, features: Tensor, memory: Tensor) -> Tensor:
        """Logits and value for [1 + sites, cells, channels]. The first is the real frame's."""
        network = self._network
        if type(network) is RecurrentNetwork:
            hidden = _remember(network.cell, self._sums(features), memory)
            return torch.cat([network.actor(hidden), network.critic(hidden)], dim=1)
        if type(network) is StackedNetwork:
            logits, value, _ = network.after_dense(self._sums(features), memory)
        else:
            logits, value, _ = network.head(features.mT.flatten(1), memory.repeat(len(features), 1))
        return torch.cat([logits, value[:, None]], dim=1)

    def _sums(self, features: Tensor) -> Tensor:
        """Of the first dense layer: the real frame's, plus what each site's changed rows add."""
        rows, real = len(self._reaching), features[0].flatten()
        sums = torch.addmv(self._bias, self._weight.T, real).repeat(len(features), 1)
        changes = features[1:].flatten(1).sub_(real).chunk(rows, dim=1)
        for sites, change, band in zip(
            self._reaching, changes, self._weight.chunk(rows), strict=True
        ):
            sums[1:][sites].addmm_(change[sites], band)
        return sums


def _remember(cell: nn.RNNCellBase, gates: Tensor, memory: Tensor) -> Tensor:
    """The next hidden states, from the input's share of the gates."""
    size = cell.hidden_size
    remembered = linear(memory[:size], cell.weight_hh, cell.bias_hh)
    if isinstance(cell, nn.LSTMCell):
        return lstm_step(gates.add_(remembered), memory[size:])[0]
    reset, update = (gates[:, : 2 * size] + remembered[: 2 * size]).sigmoid_().chunk(2, 1)
    candidate = gates[:, 2 * size :].addcmul(reset, remembered[2 * size :]).tanh_()
    return candidate.lerp(memory, update)
