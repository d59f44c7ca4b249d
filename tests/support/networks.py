"""Agents with random or hand-set weights, whose right answers are known."""

import torch

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.card import AgentCard
from rightreason.stimuli.agents.networks import build_network
from rightreason.stimuli.agents.policy import Output
from rightreason.stimuli.games.atari.catalogue import GAMES, single_frame
from rightreason.stimuli.games.preprocessing import FOUR_FRAMES


def random_agent(architecture="lstm", seed=0, game="breakout", **card):
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = build_network(architecture, GAMES[game].actions).eval().requires_grad_(False)
    sight = FOUR_FRAMES if architecture.startswith("four") else single_frame(GAMES[game])
    card = {"name": architecture, "role": "expert", **card}
    return Agent(
        AgentCard(game=game, architecture=architecture, preprocessing=sight, **card), network
    )


class Always:
    """A policy that is no torch module, and holds one action."""

    def __init__(self, action):
        self.logits = 100.0 * (torch.arange(4) == action)
        self.seen = []

    def initial_memory(self, batch):
        return torch.zeros(batch, 0)

    def __call__(self, observation, memory):
        self.seen.append(observation)
        return Output(self.logits.expand(len(memory), -1), torch.zeros(len(memory)), memory)


def always(action):
    sight = single_frame(GAMES["breakout"])
    return Agent.from_policy(Always(action), "breakout", sight, f"always-{action}")
