"""A built-in network, and its safetensors file."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from rightreason.stimuli.agents.card import AgentCard
from rightreason.stimuli.agents.networks import ConvNetwork, build_network
from rightreason.stimuli.agents.own_policy import OwnPolicy
from rightreason.stimuli.agents.policy import Policy
from rightreason.stimuli.games.atari.catalogue import find_game
from rightreason.stimuli.games.gym.environment import Environment
from rightreason.stimuli.own_code import ErrorContext
from rightreason.study.errors import UserError
from rightreason.study.files import replacing

IN_GYMNASIUM = {
    "component-q": "rightreason.stimuli.agents.networks.component_network:ComponentNetwork",
    "object-q": "rightreason.stimuli.agents.networks.component_network:ObjectNetwork",
    "tiles": "rightreason.stimuli.agents.networks.tile_network:TileNetwork",
    "road": "rightreason.stimuli.agents.networks.road_network:RoadNetwork",
}


def load_network(path: Path, card: AgentCard, environment: Environment | None) -> Policy:
    try:
        weights = load_file(path)
        network = (
            resolve_name(IN_GYMNASIUM[card.architecture])()
            if environment
            else build_network(card.architecture, find_game(card.game).actions, like=weights)
        )
        network.load_state_dict(weights)
    except (KeyError, ValueError, RuntimeError, SafetensorError) as error:
        raise card.misfit(path) from error
    network.eval().requires_grad_(False)
    if environment is None:
        return network
    return OwnPolicy(
        network, environment, card.outputs or "logits", ErrorContext("the policy", card.name)
    )


def save_network(policy: Any, card: AgentCard, path: Path, precision: torch.dtype | None) -> None:
    weights = storable(policy, card).state_dict()
    with replacing(path) as partial:
        save_file({k: v.to("cpu", precision).contiguous() for k, v in weights.items()}, partial)


def storable(policy: Any, card: AgentCard) -> nn.Module:
    if card.architecture in IN_GYMNASIUM:
        return getattr(policy, "function", policy)
    if card.architecture == "custom" or not isinstance(policy, ConvNetwork):
        raise UserError(f"{card.name} is a Python object, which an agent folder cannot hold.")
    return policy
