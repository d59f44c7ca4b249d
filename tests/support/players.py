"""Untrained agents, their scores, and games played up to a point."""

from dataclasses import replace
from functools import cache

import torch

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.networks import build_network
from rightreason.stimuli.games.atari.catalogue import GAMES, single_frame
from rightreason.stimuli.games.edits.catalogue import in_play
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.play.scoring import Series, score_series


@cache
def untrained(game, **preprocessing):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = build_network("lstm", GAMES[game].actions).eval().requires_grad_(False)
    settings = single_frame(GAMES[game]).model_copy(update=preprocessing)
    agent = Agent.from_policy(network, game, settings, f"untrained-{game}")
    return replace(agent, card=agent.card.model_copy(update={"architecture": "lstm"}))


def scores_of(agent, seeds, max_steps, disturbance):
    series = {0: Series(agent, seeds, max_steps, disturbance)}
    return score_series(series, lambda tasks: {key: task() for key, task in tasks.items()})[0]


def played(agent, steps, seed=0, until=lambda ram: True):
    """A game after `steps` decisions, and as many more as it takes to be in play."""
    episode = Episode(agent, seed)
    list(episode.play(steps))
    while not (in_play(agent.game, ram := episode.simulator.emulator.ram.tobytes()) and until(ram)):
        assert not episode.over
        episode.step()
    return episode
