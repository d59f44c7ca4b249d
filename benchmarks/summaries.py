"""Choosing a summary from many decisions, against only playing them.

python benchmarks/summaries.py [--decisions 100000]
"""

import argparse
import tempfile
import time
import tracemalloc
from itertools import count
from pathlib import Path

import torch
from stable_baselines3 import DQN

import rightreason
from rightreason.stimuli.explanations.summaries.summary import Wanted, summarise
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.tasks.cache import TaskCache

GAME = 200
"""The decisions in a game of MountainCar that an untrained agent plays."""


def agent(seed: int) -> Player:
    model = DQN("MlpPolicy", "MountainCar-v0", seed=seed, buffer_size=1)
    return Player.of(rightreason.Agent.from_gymnasium("MountainCar-v0", model))


def playing(players: tuple[Player, ...], games: int) -> float:
    began = time.process_time()
    for seed in range(games):
        for player in players:
            for _ in player.start(seed).play():
                pass
    return time.process_time() - began


def choosing(method: str, players: tuple[Player, ...], games: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        summarise(TaskCache(Path(folder)), {0: Wanted(method, players, range(games), 5, 400, GAME)})
        return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=100_000)
    games = parser.parse_args().decisions // GAME
    torch.set_num_threads(1)
    one = (agent(0),)
    # An untrained network mostly repeats one action, and two may never disagree.
    first = one[0].start(0).step().action
    two = (
        *one,
        next(each for each in map(agent, count(1)) if each.start(0).step().action != first),
    )
    for method, players in (("highlights", one), ("highlights-div", one), ("disagreements", two)):
        played, chosen = playing(players, games), choosing(method, players, games)
        print(f"{method}: {chosen:.1f} CPU s against {played:.1f}, {chosen / played:.2f} times")
    for some in (games // 50, games // 5):
        tracemalloc.start()
        choosing("highlights-div", one, some)
        print(f"{some} games: {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB at the peak")
        tracemalloc.stop()


if __name__ == "__main__":
    main()
