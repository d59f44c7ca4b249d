"""The agents that a study names, and stretches of their play."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.card import bundled_names
from rightreason.stimuli.agents.episode import Episode, Step
from rightreason.stimuli.agents.policy import Output
from rightreason.stimuli.games.cues import CueMode
from rightreason.stimuli.task_cache import identity
from rightreason.study.base import digest
from rightreason.study.load import named_path
from rightreason.study.provenance import Origin
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial


def agent_source(folder: Path, name: str) -> str | Path:
    """A bundled agent's name as it is, and any other as a folder relative to the study."""
    return name if name in bundled_names() else named_path(folder, name)


def agents_of(study: Study, trial: Trial) -> tuple[str, ...]:
    if trial.agent:
        return (trial.agent,)
    pairs = {} if trial.stimuli else {pair.name: pair.agents for pair in study.pairs}
    return pairs.get(trial.pair or "", ())


@dataclass(frozen=True)
class Player:
    """An agent as this study shows it."""

    name: str
    agent: Agent
    cue: CueMode | None
    own_hints: bool = False
    """Show the agent's own moves as its hints, so that every agent seems to follow them."""

    @classmethod
    def of(cls, study: Study, name: str, agent: Agent) -> "Player":
        decoy = study.clips.hints == "random" and agent.card.role == "control"
        if agent.card.cue is None:
            return cls(name, agent, None)
        return cls(name, agent, "scrambled" if decoy else "intact", study.clips.hints == "own")

    @cached_property
    def fingerprint(self) -> str:
        return digest(identity(self.agent))

    @property
    def identity(self) -> Any:
        return self.fingerprint, self.cue


@dataclass(frozen=True)
class Recital:
    """A policy that repeats recorded moves. Its memory counts them."""

    moves: bytes
    actions: int

    def initial_memory(self, batch: int) -> Tensor:
        return torch.zeros(batch, 1)

    def __call__(self, observation: Tensor, memory: Tensor) -> Output:
        logits = torch.eye(self.actions)[[self.moves[int(memory)]]].log()
        return Output(logits, torch.zeros(1), memory + 1)


@dataclass(frozen=True)
class Stretch:
    """Some decisions of one game. The seed replays them exactly, so no frame is ever stored."""

    player: Player
    seed: int
    start: int
    actions: bytes
    """From the game's start. Replays obey them, so machines that round differently still agree."""

    @property
    def steps(self) -> int:
        return len(self.actions) - self.start

    @property
    def identity(self) -> Any:
        actions = sha256(self.actions).hexdigest()
        return self.player.identity, self.player.own_hints, self.seed, self.start, actions

    def part(self, offset: int, steps: int) -> "Stretch":
        start = self.start + offset
        return Stretch(self.player, self.seed, start, self.actions[: start + steps])

    @property
    def origin(self) -> Origin:
        card = self.player.agent.card
        return Origin(
            agent=self.player.name,
            agent_sha256=card.sha256 or "",
            game=card.game,
            seed=self.seed,
            start=self.start,
            steps=self.steps,
            cue="own" if self.player.own_hints else self.player.cue,
        )

    def replay(self) -> Iterator[Step]:
        agent = self.player.agent
        if self.player.own_hints:
            recital = Recital(self.actions, agent.game.actions)
            teacher = Agent.from_policy(recital, agent.card.game, agent.card.preprocessing)
            agent = replace(agent, teacher=teacher)
        episode = Episode(agent, self.seed, self.player.cue)
        for action in self.actions[: self.start]:
            episode.step(action)
        for action in self.actions[self.start :]:
            yield episode.step(action, film=True)
