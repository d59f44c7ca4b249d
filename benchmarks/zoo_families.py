"""The Atari Zoo's comparison across families of algorithms, on CartPole: DQN, PPO and ARS.

python benchmarks/zoo_families.py OUT

Trains one agent of each into OUT, unless it is there, and writes OUT/comparison/report.html.
Needs stable-baselines3 and sb3-contrib.
"""

import sys
from pathlib import Path

import torch
from sb3_contrib import ARS
from stable_baselines3 import DQN, PPO

import rightreason
from rightreason.app.comparing import compare

GAME = "CartPole-v1"
LAYERS = {"policy_kwargs": {"net_arch": [64, 64]}}
FAMILIES = {
    "DQN": (
        DQN,
        40_000,
        {
            "learning_rate": 2.3e-3,
            "batch_size": 64,
            "learning_starts": 1_000,
            "target_update_interval": 10,
            "train_freq": 256,
            "gradient_steps": 128,
            "exploration_fraction": 0.2,
            "exploration_final_eps": 0.04,
        },
    ),
    "PPO": (PPO, 20_000, {"learning_rate": 1e-3, "batch_size": 256}),
    "ARS": (ARS, 60_000, {"n_delta": 4, "zero_policy": False}),
}
"""Each one's class, steps of training and settings."""


def trained(name: str, folder: Path) -> rightreason.Agent:
    (family, steps, settings), file = FAMILIES[name], folder / f"{name}.zip"
    if not file.exists():
        print(f"Training {name} for {steps:,} steps")
        model = family("MlpPolicy", GAME, seed=0, device="cpu", **LAYERS, **settings)
        model.learn(steps).save(file)
    return rightreason.Agent.from_gymnasium(GAME, family.load(file, device="cpu"), name=name)


def shown(estimate: dict[str, float], factor: float = 1) -> str:
    mean, low, high = (factor * estimate[key] for key in ("estimate", "low", "high"))
    return f"{mean:.0f} [{low:.0f}, {high:.0f}]"


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    results = compare(
        [trained(name, folder) for name in FAMILIES],
        folder / "comparison",
        steps=200,
        observation_noise=(0.05, 0.1, 0.2),
        weight_noise=(0.05, 0.1, 0.2),
    )
    for kind in ("observation_noise", "weight_noise"):
        for name, levels in results[kind].items():
            print(kind, name, *(f"{row['level']:g}: {shown(row['score'])}" for row in levels))
    print("Per cent named from one frame:", shown(results["distinctiveness"]["accuracy"], 100))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
