"""A network's head for many variants of one decision, sharing the work that they have in common."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import channel_shuffle, linear

from rightreason.stimuli.agents.networks import ConvNetwork, RecurrentNetwork
from rightreason.stimuli.explanations.saliency.receptive_fields import Windows


def head_answers(
    network: ConvNetwork, features: Tensor, memory: Tensor, batches: Sequence[Windows]
) -> Tensor:
    """Logits and value for [1 + sites, cells, channels], of which the first is the real frame's."""
    if type(network) is not RecurrentNetwork:
        logits, value, _ = network.head(features.mT.flatten(1), memory.repeat(len(features), 1))
        return torch.cat([logits, value[:, None]], dim=1)
    cell, size = network.cell, network.cell.hidden_size
    gates = _input_gates(cell, features, batches)
    remembered = linear(memory[:size], cell.weight_hh, cell.bias_hh)
    if isinstance(cell, nn.LSTMCell):
        admit, retain, candidate, reveal = gates.add_(remembered).chunk(4, dim=1)
        state = (retain.sigmoid() * memory[size:]).addcmul_(admit.sigmoid(), candidate.tanh())
        hidden = state.tanh_().mul_(reveal.sigmoid())
    else:
        reset, update = (gates[:, : 2 * size] + remembered[: 2 * size]).sigmoid_().chunk(2, dim=1)
        candidate = gates[:, 2 * size :].addcmul(reset, remembered[2 * size :]).tanh_()
        hidden = candidate.lerp(memory, update)
    return torch.cat([network.actor(hidden), network.critic(hidden)], dim=1)


def _input_gates(cell: nn.RNNCellBase, features: Tensor, batches: Sequence[Windows]) -> Tensor:
    """The real frame's, plus what each row of the last layer adds for the sites that change it."""
    changed = np.concatenate([windows.changed_rows for windows in batches])
    rows, channels = changed.shape[1], features.shape[2]
    # Puts the columns in cell order, faster than copying a transposed view.
    as_image = cell.weight_ih.unflatten(0, (1, -1, cell.hidden_size)).permute(0, 3, 1, 2)
    weight = channel_shuffle(as_image, channels)[0].flatten(1)
    real, variants = features[0].flatten(), features[1:].flatten(1)
    gates = torch.addmv(cell.bias_ih, weight.T, real).repeat(len(features), 1)
    bands = zip(changed.T, (variants - real).chunk(rows, dim=1), weight.chunk(rows), strict=True)
    for reached, changes, band in bands:
        # Sites go row by row, so those that reach a row follow one another.
        sites = slice(reached.argmax(), len(reached) - reached[::-1].argmax())
        gates[1:][sites].addmm_(changes[sites], band)
    return gates
