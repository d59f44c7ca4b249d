"""What a Stable-Baselines3 .zip says about itself in plain JSON. Its pickles are left alone."""

import re
from dataclasses import dataclass
from typing import Any

ALGORITHMS = {
    "stable_baselines3.dqn": "DQN",
    "stable_baselines3.sac": "SAC",
    "stable_baselines3.td3": "TD3",
    "sb3_contrib.ars": "ARS",
    "sb3_contrib.common.maskable": "MaskablePPO",
    "sb3_contrib.common.recurrent": "RecurrentPPO",
    "sb3_contrib.crossq": "CrossQ",
    "sb3_contrib.qrdqn": "QRDQN",
    "sb3_contrib.tqc": "TQC",
}
"""By the package of their policy's class."""


@dataclass(frozen=True)
class Sb3Settings:
    data: dict[str, Any]

    def _table(self, name: str) -> dict[str, Any]:
        return table if isinstance(table := self.data.get(name), dict) else {}

    @property
    def _policy_module(self) -> str:
        return str(self._table("policy_class").get("__module__"))

    @property
    def algorithm(self) -> tuple[str, str]:
        """The library and the class that load the file."""
        for package, name in ALGORITHMS.items():
            if self._policy_module.startswith(package):
                return package.partition(".")[0], name
        if "cg_damping" in self.data:
            return "sb3_contrib", "TRPO"
        return "stable_baselines3", "PPO" if "clip_range" in self.data else "A2C"

    @property
    def shape(self) -> list[int]:
        space = self._table("observation_space")
        return list(space.get("_shape") or space.get("shape") or ())

    @property
    def was_normalised(self) -> bool:
        """Whether it trained under VecNormalize. The file of an off-policy model does not say."""
        return bool(self.data.get("_last_original_obs")) and "buffer_size" not in self.data

    @property
    def white(self) -> float | None:
        """What the first layer is given for a white pixel. None if the file does not say."""
        if self._table("policy_kwargs").get("normalize_images", True):
            return 1
        highest = re.search(r"\d[\d.]*|inf", str(self._table("observation_space").get("high")))
        return float(highest[0]) if highest and float(highest[0]) in (1, 255) else None

    @property
    def activation(self) -> str:
        """Of the layers in `net_arch`."""
        usual = "ReLU" if self.algorithm[1] == "DQN" else "Tanh"
        given = str(self._table("policy_kwargs").get("activation_fn", usual))
        return given.removeprefix("<class 'torch.nn.modules.activation.").removesuffix("'>")

    @property
    def own_code(self) -> str | None:
        """A part that is not the library's own, so that its weights do not tell what it does."""
        extractor = self._table("policy_kwargs").get("features_extractor_class")
        if extractor and "stable_baselines3.common.torch_layers.NatureCNN" not in str(extractor):
            return "features extractor"
        is_usual = self._policy_module.startswith(("stable_baselines3.", "sb3_contrib."))
        return None if is_usual else "policy class"
