"""An agent in memory, and its folder on disk."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from rightreason.stimuli.agents.card import (
    CARD_FILE,
    AgentCard,
    bundled_names,
    find_agent,
    read_card,
)
from rightreason.stimuli.agents.component_network import ComponentNetwork
from rightreason.stimuli.agents.fingerprint import fingerprint
from rightreason.stimuli.agents.networks import ConvNetwork, build_network
from rightreason.stimuli.agents.own_policy import OwnPolicy
from rightreason.stimuli.agents.policy import Outputs, Policy
from rightreason.stimuli.agents.wrapping import UNNAMED, wrap
from rightreason.stimuli.games.catalogue import AtariGame, find_game
from rightreason.stimuli.games.environment import Environment
from rightreason.stimuli.games.game import Game
from rightreason.stimuli.games.meadow import open_meadow
from rightreason.stimuli.games.preprocessing import Preprocessing
from rightreason.stimuli.own_code import Blame, FileFunction, split_function, working_in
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
    environment: Environment | None = None
    """None for a game on our own emulator."""

    @classmethod
    def from_gymnasium(
        cls,
        env: str | Callable[..., Any],
        policy: Any,
        *,
        outputs: Outputs | None = None,
        name: str | None = None,
        greedy: bool | None = None,
        feature_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
    ) -> "Agent":
        """Wrap your own policy in your own environment. Game `i` starts with `reset(seed=S + i)`.

        Args:
            env: A Gymnasium id, or a function that makes the environment with your wrappers.
            policy: A Stable-Baselines3 or sb3-contrib model; or a torch module or function from a
                float batch of observations to a batch of `outputs`, or to those and the values.
                Q-values may come as a dictionary by reward component, which are then summed.
            outputs: "logits", "q-values" or "actions". A model knows its own. Otherwise the
                default is "logits" for Discrete actions and "actions" for a Box.
            name: What reports call it. By default the name of the function in its file.
            greedy: Whether logits are played by their best. By default a model's are, and other
                logits are sampled. Q-values always are.
            feature_names: A label for each number of the observation that is in no picture.
            action_names: A label for each action.

        Returns:
            An agent that every command takes.

        Example:
            >>> push = lambda state: (state[:, 2] + state[:, 3] > 0).long()
            >>> agent = rightreason.Agent.from_gymnasium("CartPole-v1", push, outputs="actions")
            >>> rightreason.evaluate(agent, episodes=2, max_steps=50).scores
            (50.0, 50.0)
        """
        card, network, game = wrap(env, policy, outputs, name, greedy, feature_names, action_names)
        return cls(card, network, environment=game)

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
        return self.environment or self.atari

    @property
    def atari(self) -> AtariGame:
        if self.environment:
            raise UserError(
                f"{self.card.name} plays the Gymnasium environment {self.card.game}, and this "
                "needs an agent on rightreason's own Atari emulator."
            )
        return find_game(self.card.game)

    @property
    def preprocessing(self) -> Preprocessing:
        if self.card.preprocessing is None:
            raise UserError(f"{self.card.name} has no `preprocessing` for {self.atari.rom}.")
        return self.card.preprocessing

    @property
    def outputs(self) -> Outputs:
        """What `Output.logits` and `Step.logits` hold."""
        is_q = self.card.architecture == "four-frame-q"
        return self.card.outputs or ("q-values" if is_q else "logits")

    @property
    def is_continuous(self) -> bool:
        return self.environment is not None and self.environment.bounds is not None

    @property
    def decision_rate(self) -> float:
        """Decisions in a second of play."""
        if self.environment:
            return self.environment.frame_rate / self.environment.frames_a_decision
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
    """A bundled agent by name, the one in a folder, or the one that FILE.py:FUNCTION returns."""
    if isinstance(agent, Agent):
        return agent
    if function := agent_function(agent):
        return _run_agent_file(function)
    folder = find_agent(agent)
    card = read_card(folder)
    if card.architecture == "component-q":
        return meadow_agent(card, _load_network(folder / WEIGHTS_FILE, card))
    teacher = None
    if card.teacher:
        own = folder / TEACHER_FOLDER
        if not own.is_dir() and card.teacher not in bundled_names():
            raise UserError(f"{card.name} needs its teacher, {card.teacher}, in {own}. Restore it.")
        teacher = load_agent(own if own.is_dir() else card.teacher)
    network = None if card.architecture == "script" else _load_network(folder / WEIGHTS_FILE, card)
    return Agent(card, network, teacher)


def meadow_agent(card: AgentCard, network: nn.Module) -> Agent:
    game = open_meadow()
    policy = OwnPolicy(network, game, "q-values", Blame("the policy", card.name))
    return Agent(card, policy, environment=game)


def agent_function(agent: str | Path) -> FileFunction | None:
    """The function that FILE.py:FUNCTION names. Nothing is run."""
    halves = None if Path(agent).is_dir() else split_function(str(agent))
    return FileFunction.read(Path(halves[0]).resolve(), halves[1]) if halves else None


def _run_agent_file(own: FileFunction) -> Agent:
    folder = Path(own.path).parent
    with working_in(folder) as imported:
        function = own.load_afresh()
        with (blame := Blame.of(f"{own.function}()", function)):
            agent = function()
            agent = load_agent(agent) if isinstance(agent, str | Path) else agent
    if not isinstance(agent, Agent):
        raise blame.error(
            f"returned a {type(agent).__name__}. "
            "Return rightreason.Agent.from_gymnasium(env, policy)."
        )
    sources = [own.source, own.function.encode(), *(path.read_bytes() for path in imported)]
    facts = {
        "name": own.function if agent.card.name == UNNAMED else agent.card.name,
        "sha256": fingerprint(sources, agent.network, agent.teacher, agent.environment),
        "source_sha256": hashlib.sha256(own.source).hexdigest(),
    }
    game = agent.environment
    game = game and replace(game, maker=replace(game.maker, folder=folder))
    return replace(agent, card=agent.card.model_copy(update=facts), environment=game)


def _load_network(path: Path, card: AgentCard) -> Any:
    if not path.is_file():
        raise UserError(f"{path} is missing. Restore it, or import or train the agent again.")
    if file_sha256(path) != card.sha256:
        raise UserError(
            f"{path} is cut short or changed: it does not match the SHA-256 on its card. "
            "Restore it, or import or train the agent again."
        )
    try:
        weights = load_file(path)
        network = (
            ComponentNetwork()
            if card.architecture == "component-q"
            else build_network(card.architecture, find_game(card.game).actions, like=weights)
        )
        network.load_state_dict(weights)
    except (KeyError, ValueError, RuntimeError, SafetensorError) as error:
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
        is_wrapped = card.architecture == "component-q"
        network: Any = agent.network
        weights = (network.function if is_wrapped else storable_network(agent)).state_dict()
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
