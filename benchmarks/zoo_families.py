"""The Atari Zoo's comparison across families of algorithms, on Freeway: DQN, PPO and ARS.

python benchmarks/zoo_families.py OUT

Trains three seeds of each into OUT, prints the figures of docs/evidence/agents.md and writes
OUT/comparison/report.html. Run again, it keeps every finished agent, and measures anew.
Needs stable-baselines3 and sb3-contrib.
"""

import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ale_py
import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import ARS
from stable_baselines3 import DQN, PPO

import rightreason

SEEDS = (0, 1, 2)
DECISIONS, TRAINING_GAME, FRAME_SKIP = 24_000, 128, 8
SHORT_GAME, SHORT_GAMES, WHOLE_GAMES = 256, 4, 2
UP = 1
FAMILIES = {
    "DQN": (
        DQN,
        {
            "learning_rate": 1e-3,
            "gamma": 0.9,
            "batch_size": 64,
            "learning_starts": 500,
            "target_update_interval": 250,
            "exploration_fraction": 0.3,
        },
    ),
    "PPO": (PPO, {"learning_rate": 2e-3, "gamma": 0.9, "n_steps": 512, "batch_size": 128}),
    "ARS": (ARS, {"n_delta": 4, "delta_std": 0.1, "learning_rate": 0.05, "zero_policy": False}),
}

# Where Freeway's RAM holds the chicken's height and each lane's car, from the bottom lane up.
HEIGHT, CARS = 14, slice(108, 118)
# In pixels, as the RAM counts them.
START, TOP, FIRST_LANE, LANE, COLUMN = 6, 180, 21, 16, 46
HEADINGS = np.repeat([1, -1], 5)


def surroundings(ram: np.ndarray) -> np.ndarray:
    """The chicken's height and place in its lane, and the cars near it, each from 0 to 1.

    For the lane behind, its own and the two ahead: how near the car is to the chicken's column,
    and to a point 16 pixels before it.
    """
    height = int(ram[HEIGHT])
    lane, within = divmod(height - FIRST_LANE + LANE // 2, LANE)
    to_come = (COLUMN - ram[CARS].astype(int)) * HEADINGS
    road = np.zeros((16, 2))
    road[2:12] = np.exp(-(((to_come[:, None] - [0, 16]) / 10) ** 2))
    near = road[lane + 1 : lane + 5].ravel()
    return np.array([height / TOP, within / LANE, *near], np.float32)


def freeway() -> gym.Env:
    gym.register_envs(ale_py)
    game = gym.make("ALE/Freeway-v5", obs_type="ram", frameskip=FRAME_SKIP, render_mode="rgb_array")
    return gym.wrappers.TransformObservation(game, surroundings, gym.spaces.Box(0, 1, (10,)))


class PaidByTheLane(gym.Wrapper):
    """Rewards each lane gained, since random play hardly ever crosses the whole road."""

    def step(self, action: int) -> tuple[Any, ...]:
        before = int(self.unwrapped.ale.getRAM()[HEIGHT])
        seen, crossed, *rest = self.env.step(action)
        gained = int(self.unwrapped.ale.getRAM()[HEIGHT]) - before + crossed * (TOP - START)
        return seen, gained / LANE, *rest


def trained(family: str, seed: int, folder: Path) -> rightreason.Agent:
    (algorithm, settings), name = FAMILIES[family], f"{family}-{seed}"
    file = folder / f"{name}.zip"
    if not file.exists():
        began = time.process_time()
        game = gym.wrappers.TimeLimit(PaidByTheLane(freeway()), TRAINING_GAME)
        layers = {"net_arch": [32, 32], "activation_fn": torch.nn.ReLU}
        model = algorithm(
            "MlpPolicy", game, seed=seed, device="cpu", policy_kwargs=layers, **settings
        )
        # Saved under another name first, so that an interruption leaves no half of an agent.
        model.learn(DECISIONS).save(unfinished := folder / "unfinished.zip")
        unfinished.replace(file)
        print(f"Trained {name} in {time.process_time() - began:.0f} s of CPU", flush=True)
    return rightreason.Agent.from_gymnasium(freeway, algorithm.load(file, device="cpu"), name=name)


def baseline(name: str, logits: list[float]) -> rightreason.Agent:
    """An agent that ignores the road. Its actions are to wait, to go up and to go down."""
    row = torch.tensor(logits)
    return rightreason.Agent.from_gymnasium(
        freeway, lambda seen: row.expand(len(seen), -1), outputs="logits", name=name
    )


def print_by_family(measure: str, values: Iterable[float], form: str) -> None:
    """A row of the table: each family's mean, and then its seeds."""
    cells = [
        f"{seeds.mean():{form}} ({', '.join(f'{value:{form}}' for value in seeds)})"
        for seeds in np.reshape(list(values), (len(FAMILIES), len(SEEDS)))
    ]
    print("", measure, *cells, "", sep=" | ", flush=True)


def print_comparison(results: dict[str, Any], folder: Path) -> None:
    actions = [
        np.concatenate([np.load(folder / file)["actions"] for file in files])
        for files in results["rollouts"].values()
    ]
    print_by_family("Decisions that are up", (np.mean(each == UP) for each in actions), ".0%")
    for kind in ("observation_noise", "weight_noise"):
        for plain_or_noisy in zip(*results[kind].values(), strict=True):
            measure = f"Score with {kind} {plain_or_noisy[0]['level']:g}"
            print_by_family(measure, (row["score"]["estimate"] for row in plain_or_noisy), ".1f")
    print("Random play in these games:", np.mean(list(results["random_scores"].values())))
    named = results["distinctiveness"]
    frames = np.reshape(named["confusion"], (len(FAMILIES), len(SEEDS)) * 2).sum(axis=3)
    for family, counts in zip(FAMILIES, np.moveaxis(frames, 2, 0), strict=True):
        print_by_family(f"Frames taken for {family}'s", (counts / frames.sum(2)).flat, ".0%")
    print("The agent named:", *(named["accuracy"][key] for key in ("estimate", "low", "high")))


def print_whole_games(agents: list[rightreason.Agent]) -> None:
    always_up = baseline("always up", [-1e9, 0.0, -1e9])
    short = rightreason.evaluate(always_up, SHORT_GAMES, max_steps=SHORT_GAME)
    print("Short games of always up", short.scores)
    means = []
    for agent in (baseline("random", [0.0, 0.0, 0.0]), always_up, *agents):
        games = rightreason.evaluate(agent, WHOLE_GAMES)
        print("Whole games of", agent.card.name, games.scores, flush=True)
        means.append(games.mean)
    print_by_family("Score in a whole game", means[2:], ".1f")


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    agents = [trained(family, seed, folder) for family in FAMILIES for seed in SEEDS]
    print_whole_games(agents)
    results = rightreason.compare(
        agents,
        folder / "comparison",
        parts="rollouts, noise, distinctiveness",
        episodes=SHORT_GAMES,
        steps=SHORT_GAME,
        max_steps=SHORT_GAME,
        observation_noise=[0.2],
        weight_noise=[0.1],
    )
    print_comparison(results, folder / "comparison")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
