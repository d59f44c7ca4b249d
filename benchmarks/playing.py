"""`evaluate` against Stable-Baselines3's own deterministic loop, on the same games.

python benchmarks/playing.py [ROUNDS]

Prints a Markdown table of CPU time: the median of interleaved rounds. Each side makes its
environments within the time. The models are untrained, except that CartPole's must balance.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import ale_py
import gymnasium
import torch
from minigrid.wrappers import ImgObsWrapper, RGBImgPartialObsWrapper
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.atari_wrappers import AtariWrapper
from stable_baselines3.common.base_class import BaseAlgorithm

import rightreason

Make = Callable[[], gymnasium.Env]


def seaquest() -> gymnasium.Env:
    env = gymnasium.make("SeaquestNoFrameskip-v4", max_num_frames_per_episode=2400)
    return AtariWrapper(env, terminal_on_life_loss=False, clip_reward=False)


def minigrid() -> gymnasium.Env:
    return ImgObsWrapper(RGBImgPartialObsWrapper(gymnasium.make("MiniGrid-Empty-5x5-v0")))


def own_loop(model: BaseAlgorithm, make: Make, games: int) -> tuple[float, ...]:
    env, scores = make(), []
    for seed in range(games):
        observation, score, over = env.reset(seed=seed)[0], 0.0, False
        while not over:
            action, _ = model.predict(observation, deterministic=True)
            observation, reward, ended, cut, _ = env.step(action)
            score, over = score + float(reward), ended or cut
        scores.append(score)
    return tuple(scores)


def timed(play: Callable[..., object], *arguments: object) -> tuple[float, object]:
    start = time.process_time()
    result = play(*arguments)
    return time.process_time() - start, result


def report(name: str, model: BaseAlgorithm, make: Make, games: int, rounds: int) -> None:
    agent, times = rightreason.Agent.from_gymnasium(make, model), []
    for _ in range(rounds):
        theirs, expected = timed(own_loop, model, make, games)
        ours, scores = timed(lambda: rightreason.evaluate(agent, games).scores)
        assert scores == expected, (scores, expected)
        times.append((theirs, ours, ours / theirs))
    theirs, ours, ratio = map(median, zip(*times, strict=True))
    print(f"| {name} | {games} | {theirs:.2f} | {ours:.2f} | {ratio:.2f} |", flush=True)


def main(rounds: int) -> None:
    torch.set_num_threads(1)
    cart, pendulum = (partial(gymnasium.make, name) for name in ("CartPole-v1", "Pendulum-v1"))
    print("| Agent | Games | Its own loop (s) | rightreason (s) | Ratio |\n|---|--:|--:|--:|--:|")
    report("PPO, CartPole", PPO("MlpPolicy", cart(), seed=0).learn(2048), cart, 10, rounds)
    report("SAC, Pendulum", SAC("MlpPolicy", pendulum(), seed=0), pendulum, 10, rounds)
    report(
        "DQN, Seaquest", DQN("CnnPolicy", seaquest(), buffer_size=1, seed=0), seaquest, 3, rounds
    )
    report("PPO, MiniGrid", PPO("CnnPolicy", minigrid(), seed=0), minigrid, 5, rounds)


if __name__ == "__main__":
    gymnasium.register_envs(ale_py)
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
