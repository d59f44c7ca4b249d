"""The LSTM's head for a few games at a time, with its weights laid out once."""

import torch
from torch import Tensor, nn

from rightreason.stimuli.agents.networks import ConvNetwork, RecurrentNetwork, lstm_step
from rightreason.stimuli.agents.policy import Output

CAN_PACK = hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
"""Not in builds of torch without oneDNN, such as Apple's."""


class PackedHead:
    """With so few rows, a plain matrix product spends half its time rearranging the weights."""

    def __init__(self) -> None:
        self._versions: list[tuple[int, int]] = []

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return PackedHead, ()  # Packed weights cannot be copied.

    def __call__(self, network: ConvNetwork, features: Tensor, memory: Tensor) -> Output:
        if not (
            CAN_PACK
            and len(features) > 1
            and type(network) is RecurrentNetwork
            and type(cell := network.cell) is nn.LSTMCell
        ):
            return network.head(features, memory)
        weights = cell.weight_ih, cell.weight_hh, cell.bias_ih, cell.bias_hh
        if (versions := [(id(each), each._version) for each in weights]) != self._versions:
            self._versions, self._bias = versions, cell.bias_ih + cell.bias_hh
            self._weight = torch.ops.mkldnn._reorder_linear_weight(torch.cat(weights[:2], 1), 8)
        hidden, state = memory.chunk(2, dim=1)
        inputs = torch.cat([features, hidden], dim=1)
        gates = torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "")
        hidden, state = lstm_step(gates, state)
        value = network.critic(hidden).squeeze(1)
        return Output(network.actor(hidden), value, torch.cat([hidden, state], dim=1))
