"""Training speed and learning curves beside Stable-Baselines3: same network, settings and core.

Run: python benchmarks/training.py [--algorithm a2c] [--steps 100000] [--bfloat16]
"""

import argparse
import tempfile
import time
from pathlib import Path

import ale_py
import numpy as np
import torch
from gymnasium.spaces import Box
from scipy.stats import sem
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.atari_wrappers import AtariWrapper
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.torch_layers import NatureCNN
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

from rightreason.stimuli.training.loop import INPUT_GAIN
from rightreason.stimuli.training.settings import Hyperparameters, settings_for
from rightreason.stimuli.training.train import train

Curve = list[tuple[float, float]]
PARTS = 4


class CentredCNN(NatureCNN):
    """Their network with the first step of ours: the opening frame taken away, and a gain."""

    def __init__(self, space: Box, centre: torch.Tensor) -> None:
        super().__init__(space)
        self.centre = centre

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return super().forward((observations - self.centre).mul_(INPUT_GAIN))


def ours(game: str, settings: Hyperparameters) -> tuple[float, Curve]:
    marks: list[tuple[float, int]] = []
    with tempfile.TemporaryDirectory() as folder:
        train(
            game,
            Path(folder),
            algorithm=settings.algorithm,
            network="four-frame",
            steps=settings.steps,
            seed=settings.seed,
            bfloat16=settings.bfloat16,
            episodes=0,
            progress=lambda task, done, total: marks.append((time.process_time(), done)),
        )
        rows = (Path(folder) / "curve.csv").read_text().split()[1:]
    (started, first), (ended, last) = marks[0], marks[-1]
    curve = [(float(steps), float(score)) for steps, score in (row.split(",") for row in rows)]
    return (last - first) / (ended - started), curve


def theirs(game: str, settings: Hyperparameters) -> tuple[float, Curve]:
    def make() -> AtariWrapper:
        return AtariWrapper(
            Monitor(ale_py.AtariEnv(game, frameskip=1, repeat_action_probability=0))
        )

    games = VecFrameStack(DummyVecEnv([make] * settings.games), 4)
    centre = torch.from_numpy(games.reset()[..., -1]).float().mean(0) / 255
    shared = {
        "policy_kwargs": {
            "features_extractor_class": CentredCNN,
            "features_extractor_kwargs": {"centre": centre},
            # With any extractor but NatureCNN itself, the default is two more layers in each head.
            "net_arch": [],
        },
        "learning_rate": lambda remaining: settings.learning_rate * remaining,
        "n_steps": settings.horizon,
        "gamma": settings.discount,
        "gae_lambda": settings.gae_lambda,
        "ent_coef": settings.entropy_weight,
        "vf_coef": settings.value_weight,
        "max_grad_norm": settings.max_gradient_norm,
        "seed": settings.seed,
    }
    if settings.algorithm == "ppo":
        own = {"batch_size": settings.minibatch, "n_epochs": settings.epochs}
        model = PPO("CnnPolicy", games, clip_range=settings.clip, **own, **shared)
    else:
        model = A2C("CnnPolicy", games, use_rms_prop=False, **shared)
    curve: Curve = []
    batch = settings.games * settings.horizon
    marks: list[float] = []

    def record(local: dict, _: dict) -> bool:
        # The first batch holds the set-up, which `ours` leaves out too.
        if model.num_timesteps == batch + settings.games:
            marks.append(time.process_time())
        ended = [info["episode"]["r"] for info in local["infos"] if "episode" in info]
        curve.extend((model.num_timesteps, score) for score in ended)
        return True

    model.learn(settings.steps, callback=record)
    return (model.num_timesteps - batch) / (time.process_time() - marks[0]), curve


def quarter_means(curve: Curve, steps: int) -> str:
    parts = [
        [score for at, score in curve if min(PARTS * at // steps, PARTS - 1) == part]
        for part in range(PARTS)
    ]
    return ", ".join(f"{np.mean(some):.1f} ± {sem(some):.1f}" if some else "-" for some in parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="breakout")
    parser.add_argument("--algorithm", choices=["ppo", "a2c"], default="ppo")
    parser.add_argument("--steps", type=int, default=10_240)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bfloat16", action="store_true", help="For rightreason alone.")
    options = parser.parse_args()
    torch.set_num_threads(1)
    settings = settings_for(
        options.algorithm, steps=options.steps, seed=options.seed, bfloat16=options.bfloat16
    )
    rates = []
    # Theirs goes first, so that it cannot gain from how ours leaves the allocator.
    for name, run in (("Stable-Baselines3", theirs), ("rightreason", ours)):
        rate, curve = run(options.game, settings)
        rates.append(rate)
        means = quarter_means(curve, options.steps)
        print(f"{name}: {rate:.0f} steps a CPU second; mean score by quarter: {means}")
    print(f"Ratio: {rates[1] / rates[0]:.2f}")


if __name__ == "__main__":
    main()
