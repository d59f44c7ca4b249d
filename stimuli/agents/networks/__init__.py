"""The built-in networks: a stack of convolutions, and a head that reads their output."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import count, pairwise, takewhile
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from rightreason.stimuli.agents.policy import Output

CACHED_BATCH = 16
"""A larger batch's layers fall out of the CPU's cache."""


class ConvNetwork(nn.Module):
    """A `Policy` whose layers are open to the faster saliency paths."""

    centre: Tensor
    gain: Tensor
    actor: nn.Linear
    memory_size = 0
    cached_batch = CACHED_BATCH
    in_bfloat16 = False
    """Run the convolutions in bfloat16, as training may."""

    def __init__(self, convs: list[nn.Conv2d], activation: nn.Module, size: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(convs)
        self.activation = activation
        # Taking away the usual background speeds learning. Imported weights leave both neutral.
        self.register_buffer("centre", torch.zeros(size, size))
        self.register_buffer("gain", torch.ones(()))

    def initial_memory(self, batch: int) -> Tensor:
        return self.centre.new_zeros(batch, self.memory_size)

    def normalise(self, observation: Tensor, full_scale: int = 1) -> Tensor:
        layer = observation.to(self.centre.dtype, copy=True)
        # Laid out as the observation is, or the subtraction cannot use vector instructions.
        centre = torch.empty_like(layer[:1]).copy_(self.centre * full_scale)
        return layer.sub_(centre).mul_(self.gain / full_scale)

    def features(self, observation: Tensor, full_scale: int = 1) -> Tensor:
        """The last convolution's output, flattened in channel, row, column order.

        White is `full_scale`, so that training can pass bytes.
        """
        cached = self.cached_batch * (2 if self.in_bfloat16 else 1)
        if observation.is_cpu and len(observation) > cached:
            parts = observation.split(cached)
            return torch.cat([self.features(part, full_scale) for part in parts])
        layer = self.normalise(observation, full_scale).to(memory_format=torch.channels_last)
        exact = layer.dtype
        lower = self.in_bfloat16 and torch.autocast(layer.device.type, torch.bfloat16)
        with lower or nullcontext():
            for conv in self.convs:
                layer = self.activation(conv(layer))
        return layer.flatten(1).to(exact)

    def head(self, features: Tensor, memory: Tensor) -> Output:
        raise NotImplementedError

    def forward(self, observation: Tensor, memory: Tensor) -> Output:
        return self.head(self.features(observation), memory)

    def unroll(self, features: Tensor, memory: Tensor, new_game: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and values for [time, batch] features, forgetting where a game starts."""
        logits, values, _ = self.head(features.flatten(0, 1), memory)
        return logits.unflatten(0, new_game.shape), values.view(new_game.shape)


def lstm_step(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The next hidden state and cell state, from the sums of the four gates."""
    input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
    cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
    return output_gate.sigmoid() * cell.tanh(), cell


class RecurrentNetwork(ConvNetwork):
    """Greydanus et al. 2018. An LSTM's memory is its hidden state, and then its cell state."""

    def __init__(
        self, actions: int, cell: type[nn.LSTMCell] | type[nn.GRUCell], hidden: int = 256
    ) -> None:
        convs = [nn.Conv2d(inputs, 32, 3, stride=2, padding=1) for inputs in (1, 32, 32, 32)]
        super().__init__(convs, nn.ELU(inplace=True), size=80)
        self.cell = cell(32 * 5 * 5, hidden)
        self.actor = nn.Linear(hidden, actions)
        self.critic = nn.Linear(hidden, 1)
        self.memory_size = hidden * (2 if cell is nn.LSTMCell else 1)

    def head(self, features: Tensor, memory: Tensor) -> Output:
        if isinstance(self.cell, nn.LSTMCell):
            hidden, cell = self.cell(features, memory.chunk(2, dim=1))
            memory = torch.cat([hidden, cell], dim=1)
        else:
            hidden = memory = self.cell(features, memory)
        return Output(self.actor(hidden), self.critic(hidden).squeeze(1), memory)

    def unroll(self, features: Tensor, memory: Tensor, new_game: Tensor) -> tuple[Tensor, Tensor]:
        if not isinstance(self.cell, nn.LSTMCell):
            raise NotImplementedError("Only the LSTM is trained here.")
        # The input's share of the gates is one large product for all steps, not many thin ones.
        from_input = linear(features, self.cell.weight_ih, self.cell.bias_ih + self.cell.bias_hh)
        hidden, cell = memory.chunk(2, dim=1)
        states = []
        for gates, keep in zip(from_input, ~new_game[..., None], strict=True):
            gates = gates + linear(hidden * keep, self.cell.weight_hh)
            hidden, cell = lstm_step(gates, cell * keep)
            states.append(hidden)
        sequence = torch.stack(states)
        return self.actor(sequence), self.critic(sequence).squeeze(2)


class Branch(nn.Module):
    """Dense layers that only the actor, or only the critic, has: Stable-Baselines3's `net_arch`."""

    is_tanh: Tensor
    """Or else ReLU."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*sides) for sides in pairwise(widths))
        self.width = widths[-1]
        if self.layers:
            self.register_buffer("is_tanh", torch.zeros(()))

    def forward(self, hidden: Tensor) -> Tensor:
        for layer in self.layers:
            hidden = layer(hidden).tanh() if self.is_tanh else layer(hidden).relu()
        return hidden


class StackedNetwork(ConvNetwork):
    """Mnih et al. 2015, on four frames. Without a critic the logits are Q-values."""

    cached_batch = 2 * CACHED_BATCH

    def __init__(
        self,
        actions: int,
        with_critic: bool,
        hidden: int = 512,
        channels: Sequence[int] = (4, 32, 64, 64),
        size: int = 84,
        actor_widths: Sequence[int] = (),
        critic_widths: Sequence[int] = (),
    ) -> None:
        convs, side = [], size
        for sides, kernel, stride in zip(pairwise(channels), (8, 4, 3), (4, 2, 1), strict=True):
            convs.append(nn.Conv2d(*sides, kernel, stride))
            side = (side - kernel) // stride + 1
        super().__init__(convs, nn.ReLU(inplace=True), size)
        self.dense = nn.Linear(channels[-1] * side**2, hidden)
        self.actor_branch = Branch([hidden, *actor_widths])
        self.actor = nn.Linear(self.actor_branch.width, actions)
        self.critic_branch = Branch([hidden, *critic_widths])
        self.critic = nn.Linear(self.critic_branch.width, 1) if with_critic else None

    def head(self, features: Tensor, memory: Tensor) -> Output:
        return self.after_dense(self.dense(features), memory)

    def after_dense(self, sums: Tensor, memory: Tensor) -> Output:
        hidden = self.activation(sums)
        logits = self.actor(self.actor_branch(hidden))
        if self.critic is None:
            return Output(logits, logits.amax(1), memory)
        return Output(logits, self.critic(self.critic_branch(hidden)).squeeze(1), memory)


ARCHITECTURES: dict[str, Callable[..., ConvNetwork]] = {
    "lstm": partial(RecurrentNetwork, cell=nn.LSTMCell),
    "gru": partial(RecurrentNetwork, cell=nn.GRUCell),
    "four-frame": partial(StackedNetwork, with_critic=True),
    "four-frame-q": partial(StackedNetwork, with_critic=False),
}


def build_network(
    architecture: str, actions: int, like: Mapping[str, Tensor] | None = None, **sizes: Any
) -> ConvNetwork:
    """Untrained. Its layers have the usual sizes, these `sizes`, or those of the weights `like`."""
    network = ARCHITECTURES[architecture](actions, **(_sizes(like) if like else sizes))
    for weight in network.convs.parameters():
        if weight.dim() == 4:
            weight.data = weight.data.to(memory_format=torch.channels_last)
    return network


def _sizes(weights: Mapping[str, Tensor]) -> dict[str, int | list[int]]:
    def widths(layers: str) -> list[int]:
        names = takewhile(weights.__contains__, (f"{layers}.{at}.weight" for at in count()))
        return [len(weights[name]) for name in names]

    if "dense.weight" not in weights:
        return {"hidden": weights["actor.weight"].shape[-1]}
    return {
        "hidden": len(weights["dense.weight"]),
        "channels": [weights["convs.0.weight"].shape[1], *widths("convs")],
        "size": len(weights["centre"]),
        "actor_widths": widths("actor_branch.layers"),
        "critic_widths": widths("critic_branch.layers"),
    }
