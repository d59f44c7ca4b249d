"""An agent in memory, and its folder on disk."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from rightreason.stimuli.agents.card import (
    CARD_FILE,
    AgentCard,
    bundled_names,
    find_agent,
    read_card,
)
from rightreason.stimuli.agents.networks import ConvNetwork, build_network
from rightreason.stimuli.agents.policy import Policy
from rightreason.stimuli.games.catalogue import AtariGame, find_game
from rightreason.stimuli.games.game import Game
from rightreason.stimuli.games.preprocessing import Preprocessing
from rightreason.study.errors import UserError
from rightreason.study.files import file_sha256, replacing, write_text

WEIGHTS_FILE = "weights.safetensors"
TEACHER_FOLDER = "teacher"


@dataclass(frozen=True)
class Agent:
    """Self-contained, so that it can be sent to a worker on another machine."""

    card: AgentCard
    network: Policy | None
    """None for a script."""
    teacher: "Agent | None" = None

    @classmethod
    def from_policy(
        cls, policy: Policy, game: str, preprocessing: Preprocessing, name: str = "custom"
    ) -> "Agent":
        """Wrap any network, so that it can be evaluated, explained, audited or compared."""
        card = AgentCard(
            name=name,
            game=find_game(game).rom,
            role="expert",
            architecture="custom",
            preprocessing=preprocessing,
        )
        return cls(card, policy)

    @property
    def game(self) -> Game:
        return self.atari

    @property
    def atari(self) -> AtariGame:
        return find_game(self.card.game)

    @property
    def preprocessing(self) -> Preprocessing:
        return self.card.preprocessing

    @property
    def decision_rate(self) -> float:
        """Decisions in a second of play."""
        return self.game.frame_rate / fmean(self.preprocessing.frame_skip)

    def decisions(self, seconds: float) -> int:
        return round(seconds * self.decision_rate)

    @property
    def policy(self) -> Policy:
        if self.network is None:
            raise UserError(
                f"{self.card.name} is a script that reads RAM, so it has no network to look into. "
                "Choose another agent from 'rightreason agents list'."
            )
        return self.network

    def __deepcopy__(self, memo: object) -> "Agent":
        # Forks of a game share the weights.
        return self


def load_agent(agent: "str | Path | Agent") -> Agent:
    """A bundled agent by name, or the one in a folder."""
    if isinstance(agent, Agent):
        return agent
    folder = find_agent(agent)
    card = read_card(folder)
    teacher = None
    if card.teacher:
        own = folder / TEACHER_FOLDER
        if not own.is_dir() and card.teacher not in bundled_names():
            raise UserError(f"{card.name} needs its teacher, {card.teacher}, in {own}. Restore it.")
        teacher = load_agent(own if own.is_dir() else card.teacher)
    network = None if card.architecture == "script" else _load_network(folder / WEIGHTS_FILE, card)
    return Agent(card, network, teacher)


def _load_network(path: Path, card: AgentCard) -> ConvNetwork:
    if not path.is_file():
        raise UserError(f"{path} is missing. Restore it, or import or train the agent again.")
    if file_sha256(path) != card.sha256:
        raise UserError(
            f"{path} is cut short or changed: it does not match the SHA-256 on its card. "
            "Restore it, or import or train the agent again."
        )
    try:
        network = build_network(card.architecture, find_game(card.game).actions)
        network.load_state_dict(load_file(path))
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise UserError(
            f"{path} does not hold the '{card.architecture}' network for {card.game} that its "
            "card describes. Check the card's game and architecture."
        ) from error
    return network.eval().requires_grad_(False)


def save_agent(agent: Agent, folder: Path, precision: torch.dtype = torch.float32) -> Agent:
    """Write the agent's folder, and return the agent as it will load from there."""
    card = agent.card
    if agent.teacher and not is_bundled(agent.teacher):
        save_agent(agent.teacher, folder / TEACHER_FOLDER)
    if agent.network is not None:
        weights = storable_network(agent).state_dict()
        with replacing(folder / WEIGHTS_FILE) as partial:
            save_file({k: v.to("cpu", precision).contiguous() for k, v in weights.items()}, partial)
        card = card.model_copy(update={"sha256": file_sha256(folder / WEIGHTS_FILE)})
    write_card(card, folder)
    return load_agent(folder)


def storable_network(agent: Agent) -> ConvNetwork:
    if agent.card.architecture == "custom" or not isinstance(agent.network, ConvNetwork):
        raise UserError(f"{agent.card.name} is a Python object, which an agent folder cannot hold.")
    return agent.network


def write_card(card: AgentCard, folder: Path) -> None:
    write_text(folder / CARD_FILE, card.model_dump_json(indent=2) + "\n")


def is_bundled(agent: Agent) -> bool:
    name = agent.card.name
    return name in bundled_names() and read_card(find_agent(name)) == agent.card
