"""What happens inside a network."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.agents.policy import Policy


class ReceptiveField(NamedTuple):
    """Along either axis, unit `i` of a layer sees `size` pixels from `first + i * stride`."""

    size: int
    stride: int
    first: int


def receptive_field(convs: Sequence[nn.Conv2d]) -> ReceptiveField:
    """Of the last of these layers."""
    size, stride, first = 1, 1, 0
    for conv in convs:
        size += (conv.kernel_size[0] - 1) * stride
        first -= int(conv.padding[0]) * stride
        stride *= conv.stride[0]
    return ReceptiveField(size, stride, first)


def layers_of(policy: object, *kinds: type[nn.Module]) -> list[Any]:
    """Empty for a policy that is no torch module."""
    modules = policy.modules() if isinstance(policy, nn.Module) else ()
    return [module for module in modules if isinstance(module, kinds)]


def convolutions(policy: Policy | None) -> list[nn.Conv2d]:
    return layers_of(policy, nn.Conv2d)


def open_network(agent: Agent) -> ConvNetwork | None:
    """The agent's network, if its layers are known."""
    return agent.network if isinstance(agent.network, ConvNetwork) else None


@torch.no_grad()
def feature_maps(network: ConvNetwork, observations: Tensor) -> list[Tensor]:
    """Each convolution's output after its activation, [batch, filters, rows, columns]."""
    maps = [network.normalise(observations)]
    for conv in network.convs:
        maps.append(network.activation(conv(maps[-1])))
    return maps[1:]


@torch.no_grad()
def hidden_layer(network: ConvNetwork, features: Tensor, memory: Tensor) -> Tensor:
    """The units that the actions are read from, [batch, units]."""
    seen: list[Tensor] = []
    with network.actor.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        network.head(features, memory)
    return seen[0]


@torch.no_grad()
def input_of_head(agent: Agent, observation: Tensor, memory: Tensor) -> Tensor | None:
    """In any torch module: what enters the first linear layer with an output for each action.

    None if there is no such layer, or if no other comes before it.
    """
    ran: list[tuple[nn.Module, Tensor]] = []
    with ExitStack() as hooks:
        for layer in layers_of(agent.network, nn.Linear, nn.Conv2d, nn.Embedding, nn.RNNBase):
            hook = layer.register_forward_pre_hook(lambda it, given: ran.append((it, given[0])))
            hooks.enter_context(hook)
        agent.policy(observation[None], memory[None])
    for depth, (layer, given) in enumerate(ran):
        if isinstance(layer, nn.Linear) and layer.out_features == agent.game.actions:
            return given.flatten() if depth else None
    return None
