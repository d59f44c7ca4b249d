"""An agent playing one game, a decision at a time. The same seed gives the same game."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.masking import masked
from rightreason.stimuli.agents.networks.changed_cells import ChangedCells
from rightreason.stimuli.games.cues import CueMode
from rightreason.stimuli.games.game import Mask, Screen, Simulator
from rightreason.stimuli.games.gym.gym_game import GymGame
from rightreason.stimuli.play.world import World
from rightreason.study.errors import UserError


@dataclass(frozen=True)
class Step:
    """One decision: what went into it, and what came of it."""

    seed: int
    """The episode's."""
    index: int
    """How many decisions came before this one."""
    screen: Screen
    """With the hint, as it went into preprocessing. Gymnasium draws it only for `film`."""
    ram: NDArray[np.uint8]
    observation: Tensor
    """[frames, height, width] in [0, 1], or a Gymnasium observation as floats."""
    previous: Tensor
    """The observation of the decision before; at the first, `observation` itself."""
    memory: Tensor
    """The memory that went in with `observation`."""
    logits: Tensor
    """Minus infinity for a forbidden action."""
    value: float
    advice: int | None
    """The teacher's action."""
    hint: int | None
    action: Any
    """A number from 0 or, for a Box of actions, a flat array."""
    reward: float
    score: float
    lives: int
    frames: int
    """How many of the game's frames the decision lasts."""
    film: list[Screen]
    """If asked for: each frame, hint included, from `screen` to the next decision."""
    checksum: int = 0
    over: bool = False
    """The game ended with this decision."""
    allowed: Mask | None = None
    """The game's action mask, if it gave one."""


class Episode:
    """One game of `agent`, from `seed`. `cue` says which hints a student sees.

    Example:
        >>> episode = rightreason.Episode(rightreason.load_agent("pong-expert"), seed=0)
        >>> episode.step().index, episode.steps, episode.over
        (0, 1, False)
    """

    def __init__(self, agent: Agent, seed: int, cue: CueMode | None = None) -> None:
        self.agent = agent
        if agent.environment and cue in ("intact", "scrambled"):
            raise UserError(f"{agent.card.name} was not trained with a cue, so it cannot be {cue}.")
        self.world: Simulator = (
            GymGame(agent.environment, seed) if agent.environment else World(agent, seed, cue)
        )
        self.memory = agent.network.initial_memory(1) if agent.network else torch.empty(1, 0)
        self.seed = seed
        self.steps = 0
        self.sight: Callable[[Tensor], Tensor] | None = None
        """Changes each observation on its way to the network."""
        self._observation: Tensor | None = None
        self._cells = ChangedCells()

    @property
    def over(self) -> bool:
        return self.world.over

    @property
    def score(self) -> float:
        return self.world.score

    @property
    def atari(self) -> World:
        _ = self.agent.atari  # Refuses a Gymnasium environment.
        return cast(World, self.world)

    def fork(self) -> "Episode":
        """A twin with its own emulator, memory and random streams, all at this point."""
        return copy.deepcopy(self)

    def play(self, max_steps: int | None = None, film: bool = False) -> Iterator[Step]:
        """Play on until the game ends.

        Args:
            max_steps: Stop after this many more decisions.
            film: Keep each decision's frames.

        Returns:
            A `Step` for each decision, as it is made.

        Example:
            >>> episode = rightreason.Episode(rightreason.load_agent("pong-expert"), seed=0)
            >>> [len(step.film) for step in episode.play(2, film=True)]
            [4, 4]
        """
        end = None if max_steps is None else self.steps + max_steps
        while not self.over and self.steps != end:
            yield self.step(film=film)

    def step(self, action: Any = None, film: bool = False) -> Step:
        """Decide and act. A given `action` overrules the agent, which still sees the frame."""
        return step_together([self], [action], film)[0]

    def _carry_out(
        self, memory: Tensor, decided: Sequence[Tensor], action: Any, film: bool
    ) -> Step:
        world, (observation, logits, value) = self.world, decided
        previous = observation if self._observation is None else self._observation
        self._observation, ram, allowed = observation, world.ram, world.allowed
        chosen = self._choose(logits.numpy())
        action = chosen if action is None else action if self.agent.is_continuous else int(action)
        screens: list[Screen] = []
        reward = self.act(action, screens if film else None)
        return Step(
            seed=self.seed,
            index=self.steps - 1,
            screen=world.screen,
            ram=ram,
            observation=observation,
            previous=previous,
            memory=memory[0],
            logits=logits,
            value=float(value),
            advice=world.advice,
            hint=world.hint,
            action=action,
            reward=reward,
            score=world.score,
            lives=world.lives,
            frames=world.frames,
            checksum=world.checksum,
            film=screens,
            over=world.over,
            allowed=allowed,
        )

    def act(self, action: Any, film: list[Screen] | None = None) -> float:
        self.steps += 1
        return self.world.act(action, film)

    def _choose(self, logits: NDArray[np.float32]) -> Any:
        card, world = self.agent.card, self.world
        if self.agent.is_continuous:
            return logits.copy()
        if card.greedy and not card.exploration:
            return int(logits.argmax())
        # The Gumbel-max trick. Forks draw the same noise, so they part only where the logits do.
        noise = world.choices.gumbel(size=len(logits))
        if not card.greedy:
            return int((logits + noise).argmax())
        return int((noise if world.choices.random() < card.exploration else logits).argmax())


def step_together(
    episodes: Sequence[Episode], actions: Sequence[Any] = (), film: bool = False
) -> list[Step]:
    """`Episode.step` in several games of one agent, with one pass through its network."""
    memories = [episode.memory for episode in episodes]
    decided = list(zip(*_decide(episodes), strict=True))
    return [
        episode._carry_out(memories[at], decided[at], actions[at] if actions else None, film)
        for at, episode in enumerate(episodes)
    ]


def play_together(episodes: Sequence[Episode]) -> None:
    """One decision in each of several games, with one pass through each network."""
    for agent in {id(episode.agent.network): episode.agent for episode in episodes}.values():
        own = [episode for episode in episodes if episode.agent.network is agent.network]
        for episode, logits in zip(own, _decide(own)[1].numpy(), strict=True):
            episode.act(episode._choose(logits))


def _decide(episodes: Sequence[Episode]) -> tuple[Tensor, Tensor, Tensor]:
    """The observations, logits and values of games that share a network. Memories move on."""
    worlds, agent = [episode.world for episode in episodes], episodes[0].agent
    observations = torch.from_numpy(worlds[0].observe(worlds))
    for at, episode in enumerate(episodes):
        if episode.sight:
            observations[at] = episode.sight(observations[at])
    if agent.network is None:
        advice = torch.eye(agent.game.actions)[[world.advice for world in worlds]]
        return observations, advice.log(), torch.zeros(len(worlds))
    memories = torch.cat([each.memory for each in episodes])
    output = episodes[0]._cells.decide(agent.network, observations, memories)
    output = masked(agent, output, [world.allowed for world in worlds])
    for episode, memory in zip(episodes, output.memory.split(1), strict=True):
        episode.memory = memory
    return observations, output.logits, output.value.reshape(-1)
