"""Several games side by side, and the experience that a network gathers in them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.play.hints import Hinted
from rightreason.stimuli.training.settings import Hyperparameters


class Batch(NamedTuple):
    """Each field is [horizon, games, ...]."""

    frames: Tensor
    """Bytes, with the stacked frames last, as the convolutions read them."""
    features: Tensor
    memories: Tensor
    new_game: Tensor
    """The memory was cleared before this decision."""
    logits: Tensor
    actions: Tensor
    targets: Tensor
    """What a student should learn: a probability for each action."""
    advantages: Tensor
    returns: Tensor


class Arena:
    """Restarts each game as it ends. Rewards are clipped, and a lost life ends a return."""

    def __init__(
        self, agent: Agent, network: ConvNetwork, settings: Hyperparameters, step: int
    ) -> None:
        self._agent, self._network, self._settings = agent, network, settings
        self._device = network.centre.device
        self.preprocessing, self.steps = agent.preprocessing, step
        self.random = np.random.default_rng([settings.seed, step])
        self._games = [self._start_game() for _ in range(settings.games)]
        self._memory = network.initial_memory(settings.games)
        self._new_game = torch.ones(settings.games, dtype=torch.bool, device=self._device)
        self._frames = self._look()
        self.finished_scores: list[float] = []

    def gather(self) -> Batch:
        """Play `horizon` decisions. With gradients on, the features keep their graph."""
        steps, values, rewards, goes_on = [], [], [], []
        memory = self._memory
        for _ in range(self._settings.horizon):
            memory = memory * ~self._new_game[:, None]
            features = features_of(self._network, self._frames)
            with torch.no_grad():
                logits, value, next_memory = self._network.head(features, memory)
            noise = self.random.gumbel(size=logits.shape)
            actions = (logits.cpu().numpy() + noise).argmax(axis=1)
            targets = np.stack([game.teacher_probabilities() for game in self._games])
            seen = (self._frames, features, memory, self._new_game)
            steps.append((*seen, logits, self._tensor(actions), self._tensor(targets)))
            values.append(value)
            reward, alive = self._act(actions.tolist())
            rewards.append(reward)
            goes_on.append(alive)
            memory = next_memory
        self._memory = memory
        self.steps += self._settings.horizon * self._settings.games
        with torch.no_grad():
            last_value = self._network.head(features_of(self._network, self._frames), memory).value
        fields = [torch.stack(field) for field in zip(*steps, strict=True)]
        estimates = torch.stack(values)
        advantages = generalised_advantages(
            torch.stack(rewards), estimates, last_value, torch.stack(goes_on), self._settings
        )
        return Batch._make([*fields, advantages, advantages + estimates])

    def _act(self, actions: list[int]) -> tuple[Tensor, Tensor]:
        rewards, alive, over = [], [], []
        for index, game in enumerate(self._games):
            rewards.append(game.act(actions[index]))
            over.append(game.simulator.over)
            alive.append(not (over[-1] or game.atari.lost_life))
            if over[-1]:
                self.finished_scores.append(game.simulator.score)
                self._games[index] = self._start_game()
        self._new_game = self._tensor(over)
        self._frames = self._look()
        return self._tensor(rewards).sign(), self._tensor(alive)

    def _look(self) -> Tensor:
        stacks = Hinted.look_together(self._games)
        return torch.from_numpy(np.stack(list(stacks.swapaxes(0, 1)), axis=-1)).to(self._device)

    def _start_game(self) -> Hinted:
        # Far above the seeds that evaluations use.
        game = Hinted(self._agent, int(self.random.integers(2**40, 2**62)))
        game.reliability = self._settings.reliability
        return game

    def _tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self._device)


def features_of(network: ConvNetwork, frames: Tensor) -> Tensor:
    return network.features(frames.permute(0, 3, 1, 2), full_scale=255)


def generalised_advantages(
    rewards: Tensor, values: Tensor, last_value: Tensor, goes_on: Tensor, settings: Hyperparameters
) -> Tensor:
    """Schulman et al. 2016."""
    advantages = torch.empty_like(values)
    following, next_value = torch.zeros_like(last_value), last_value
    for t in reversed(range(len(values))):
        discount = settings.discount * goes_on[t]
        delta = rewards[t] + discount * next_value - values[t]
        following = advantages[t] = delta + discount * settings.gae_lambda * following
        next_value = values[t]
    return advantages
