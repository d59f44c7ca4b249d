"""A small network that tries to name the agent from one frame of its play."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.compare.recording import spread
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.games.preprocessing import RECIPES, Grey

FRAMES_PER_EPISODE, SIDE = 150, 84
EPOCHS, BATCH, LEARNING_RATE = 8, 32, 1e-3


def hint_pixels(agents: Iterable[Agent]) -> NDArray[np.bool_] | None:
    """A screen mask of every agent's cue, which would name an agent however it played."""
    regions = [
        agent.card.cue.region(agent.game.actions, shape=agent.game.shape)
        for agent in agents
        if agent.card.cue
    ]
    return np.logical_or.reduce(regions) if regions else None


def sample_frames(frames: Screen, hidden: NDArray[np.bool_] | None) -> Grey:
    """As many frames from every game, whole and in the same grey, whatever its agent saw."""
    chosen = frames[spread(len(frames), FRAMES_PER_EPISODE)]
    if hidden is not None:
        chosen[:, hidden] = 0
    return np.stack([RECIPES["grey-resize"](frame, SIDE) for frame in chosen])


def name_the_agent(frames: Grey, seed: int = 0) -> NDArray[np.int64]:
    """Learn from the first half of the episodes, and guess the agent in each frame of the rest.

    `frames` is [agents, episodes, frames, 84, 84]; the guesses are [agents, episodes // 2, frames].
    """
    agents, episodes = frames.shape[:2]
    taught = episodes - episodes // 2
    examples = torch.from_numpy(frames[:, :taught].reshape(-1, 1, *frames.shape[-2:]))
    labels = torch.arange(agents).repeat_interleave(len(examples) // agents)
    # The background is most of every frame, and hides the few pixels that move.
    mean = sum(part.float().sum(0) for part in examples.split(BATCH)) / len(examples)
    squares = sum(float((part - mean).square().sum()) for part in examples.split(BATCH))
    deviation = (squares / examples.numel()) ** 0.5 or 1.0
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        network = _classifier(agents)
        optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
        for _ in range(EPOCHS):
            for batch in torch.randperm(len(examples)).split(BATCH):
                optimiser.zero_grad()
                logits = network((examples[batch] - mean) / deviation)
                nn.functional.cross_entropy(logits, labels[batch]).backward()
                optimiser.step()
    with torch.no_grad():
        guesses = [
            [network((game[:, None] - mean) / deviation).argmax(1).numpy() for game in games]
            for games in torch.from_numpy(frames[:, taught:])
        ]
    return np.array(guesses)


def _classifier(agents: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 16, 8, stride=4),
        nn.ReLU(),
        nn.Conv2d(16, 32, 4, stride=2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * 9 * 9, 64),
        nn.ReLU(),
        nn.Linear(64, agents),
    )
