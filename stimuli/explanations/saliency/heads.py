"""A network's head for many variants of one decision, sharing the work that they have in common."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import channel_shuffle, linear

from rightreason.stimuli.agents.layers import convolutions
from rightreason.stimuli.agents.networks import ConvNetwork, RecurrentNetwork, lstm_step
from rightreason.stimuli.explanations.saliency.receptive_fields import Windows


class SharedHead:
    def __init__(self, network: ConvNetwork, batches: Sequence[Windows]) -> None:
        self._network = network
        self._changed = np.concatenate([windows.changed_rows for windows in batches])
        if type(network) is RecurrentNetwork:
            cell, channels = network.cell, convolutions(network)[-1].out_channels
            # Puts the columns in cell order, faster than copying a transposed view.
            as_image = cell.weight_ih.unflatten(0, (1, -1, cell.hidden_size)).permute(0, 3, 1, 2)
            self._weight = channel_shuffle(as_image, channels)[0].flatten(1)

    def answers(self, features: Tensor, memory: Tensor) -> Tensor:
        """Logits and value for [1 + sites, cells, channels]. The first is the real frame's."""
        network = self._network
        if type(network) is not RecurrentNetwork:
            logits, value, _ = network.head(features.mT.flatten(1), memory.repeat(len(features), 1))
            return torch.cat([logits, value[:, None]], dim=1)
        cell, size = network.cell, network.cell.hidden_size
        gates = self._input_gates(cell, features)
        remembered = linear(memory[:size], cell.weight_hh, cell.bias_hh)
        if isinstance(cell, nn.LSTMCell):
            hidden, _ = lstm_step(gates.add_(remembered), memory[size:])
        else:
            reset, update = (gates[:, : 2 * size] + remembered[: 2 * size]).sigmoid_().chunk(2, 1)
            candidate = gates[:, 2 * size :].addcmul(reset, remembered[2 * size :]).tanh_()
            hidden = candidate.lerp(memory, update)
        return torch.cat([network.actor(hidden), network.critic(hidden)], dim=1)

    def _input_gates(self, cell: nn.RNNCellBase, features: Tensor) -> Tensor:
        """The real frame's, plus what each row of the last layer adds where a site changes it."""
        rows, real = self._changed.shape[1], features[0].flatten()
        gates = torch.addmv(cell.bias_ih, self._weight.T, real).repeat(len(features), 1)
        changes = (features[1:].flatten(1) - real).chunk(rows, dim=1)
        for reached, change, band in zip(
            self._changed.T, changes, self._weight.chunk(rows), strict=True
        ):
            # Sites go row by row, so those that reach a row follow one another.
            sites = slice(reached.argmax(), len(reached) - reached[::-1].argmax())
            gates[1:][sites].addmm_(change[sites], band)
        return gates
