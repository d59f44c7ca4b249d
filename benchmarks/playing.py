"""Real environments, each played by `evaluate` and by Stable-Baselines3's own loop, and filmed.

python benchmarks/playing.py [NAME ...] [--rounds 3] [--out clips]
python benchmarks/playing.py --memory

Prints a Markdown table of CPU time: the median of interleaved rounds, which must give the same
scores. Each side makes its environments within the time. The models are untrained, except that
CartPole's must balance. Look at the clips afterwards. Those not in `QUICK` need more:

apt-get install libosmesa6 libglu1-mesa
pip install mujoco minatar stable-retro
"""

import argparse
import os
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from gymnasium import wrappers
from minigrid.wrappers import ImgObsWrapper, RGBImgPartialObsWrapper
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.atari_wrappers import AtariWrapper, MaxAndSkipEnv, WarpFrame

import rightreason

FILMED_SECONDS = 1.5


class Case(NamedTuple):
    make: Callable[[], gymnasium.Env]
    algorithm: Any
    policy: str
    games: int
    training: int = 0

    def model(self) -> Any:
        small = {"buffer_size": 1} if self.algorithm in (DQN, SAC) else {}
        model = self.algorithm(self.policy, env := self.make(), seed=0, **small)
        if self.training:
            model.learn(self.training)
        env.close()
        return model


def named(name: str, **arguments: Any) -> Callable[[], gymnasium.Env]:
    return partial(gymnasium.make, name, **arguments)


def seaquest() -> gymnasium.Env:
    env = gymnasium.make("ale_py:SeaquestNoFrameskip-v4", max_num_frames_per_episode=2400)
    return AtariWrapper(env, terminal_on_life_loss=False, clip_reward=False)


def minigrid() -> gymnasium.Env:
    return ImgObsWrapper(RGBImgPartialObsWrapper(gymnasium.make("MiniGrid-Empty-5x5-v0")))


def highway(**config: Any) -> Callable[[], gymnasium.Env]:
    return named("highway_env:highway-fast-v0", config={"vehicles_count": 8} | config)


def minatar() -> gymnasium.Env:
    from minatar.gym import BaseEnv

    return wrappers.TimeLimit(BaseEnv("freeway", use_minimal_action_set=True), 1000)


def airstriker() -> gymnasium.Env:
    import stable_retro

    env = stable_retro.make("Airstriker-Genesis-v0", render_mode="rgb_array")
    return WarpFrame(MaxAndSkipEnv(wrappers.TimeLimit(env, 2400)))


GREY = {
    "type": "GrayscaleObservation",
    "observation_shape": (128, 64),
    "stack_size": 4,
    "weights": [0.2989, 0.5870, 0.1140],
    "scaling": 1.75,
}
PARKING = named("highway_env:parking-v0", config={"duration": 10})
CASES = {
    "cartpole": Case(named("CartPole-v1"), PPO, "MlpPolicy", 10, training=2048),
    "pendulum": Case(named("Pendulum-v1"), SAC, "MlpPolicy", 10),
    "seaquest": Case(seaquest, DQN, "CnnPolicy", 3),
    "minigrid": Case(minigrid, PPO, "CnnPolicy", 5),
    "highway-kinematics": Case(highway(), DQN, "MlpPolicy", 5),
    "highway-pixels": Case(highway(observation=GREY), DQN, "CnnPolicy", 5),
    "parking": Case(PARKING, SAC, "MultiInputPolicy", 5),
    "lunar-lander": Case(named("LunarLander-v3"), PPO, "MlpPolicy", 20),
    "taxi": Case(named("Taxi-v4"), MaskablePPO, "MlpPolicy", 10),
    "half-cheetah": Case(named("HalfCheetah-v5"), SAC, "MlpPolicy", 3),
    "minatar": Case(minatar, DQN, "MlpPolicy", 3),
    "airstriker": Case(airstriker, PPO, "CnnPolicy", 1),
}
QUICK = ("highway-kinematics", "highway-pixels", "parking", "lunar-lander", "taxi")
"""The tests play one game of each."""


def own_loop(model: Any, make: Callable[[], gymnasium.Env], games: int) -> tuple[float, ...]:
    env, scores, is_masked = make(), [], isinstance(model, MaskablePPO)
    for seed in range(games):
        (observation, info), score, over = env.reset(seed=seed), 0.0, False
        while not over:
            mask = {"action_masks": info["action_mask"]} if is_masked else {}
            action = model.predict(observation, deterministic=True, **mask)[0][()]
            observation, reward, ended, cut, info = env.step(action)
            score, over = score + float(reward), ended or cut
        scores.append(score)
    env.close()
    return tuple(scores)


def timed(play: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    start = time.process_time()
    result = play(*arguments)
    return time.process_time() - start, result


def report(name: str, rounds: int, out: Path) -> None:
    case = CASES[name]
    model, times = case.model(), []
    agent = rightreason.Agent.from_gymnasium(case.make, model)
    for _ in range(rounds):
        theirs, expected = timed(own_loop, model, case.make, case.games)
        ours, evaluation = timed(rightreason.evaluate, agent, case.games)
        np.testing.assert_allclose(evaluation.scores, expected, rtol=1e-5)
        times.append((theirs, ours, ours / theirs))
    theirs, ours, ratio = map(median, zip(*times, strict=True))
    rightreason.explain(agent, out / name, steps=agent.decisions(FILMED_SECONDS), draft=True)
    row = f"{name} | {type(model).__name__} | {case.games} | {theirs:.2f} | {ours:.2f}"
    print(f"| {row} | {ratio:.2f} |", flush=True)


def full_hd() -> gymnasium.Env:
    """CartPole, seen as a picture of 1920 by 1080."""
    env = wrappers.AddRenderObservation(gymnasium.make("CartPole-v1", render_mode="rgb_array"))
    return wrappers.ResizeObservation(env, (1080, 1920))


def report_memory() -> None:
    torch.manual_seed(0)
    head = torch.nn.Linear(3 * 9 * 16, 2)

    def policy(seen: torch.Tensor) -> torch.Tensor:
        return head(torch.nn.functional.avg_pool2d(seen.permute(0, 3, 1, 2), 120).flatten(1) / 255)

    def peak(after: str) -> None:
        kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"| {after} | {kilobytes * 1024 / 1e9:.2f} |", flush=True)

    print("| After | Peak (GB) |\n|---|--:|")
    peak("Imports")
    agent = rightreason.Agent.from_gymnasium(full_hd, policy, outputs="logits")
    peak("from_gymnasium")
    rightreason.evaluate(agent, 20, max_steps=3)
    peak("evaluate, 20 games of 3 decisions")
    with TemporaryDirectory() as out:
        for method, steps in (("jacobian", 12), ("perturbation", 1)):
            made = rightreason.explain(agent, out, steps=steps, methods=method)
            peak(f"explain, {method}, steps={made.steps}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("clips"))
    parser.add_argument("--memory", action="store_true")
    options = parser.parse_args()
    os.environ.setdefault("MUJOCO_GL", "osmesa")
    torch.set_num_threads(1)
    if options.memory:
        report_memory()
    else:
        print("| Environment | Agent | Games | Its own loop (s) | rightreason (s) | Ratio |")
        print("|---|---|--:|--:|--:|--:|")
        for each in options.names:
            report(each, options.rounds, options.out)
