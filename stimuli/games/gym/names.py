"""What the features and actions of well-known environments are called."""

from typing import Any

from gymnasium.spaces import MultiBinary

from rightreason.stimuli.games.gym import highway
from rightreason.stimuli.games.gym.making import layers_of
from rightreason.stimuli.games.layout import ObservationLayout

_CAR = ["position", "velocity"]
_LANDER = ["x", "y", "speed across", "speed up", "angle", "spin", "left leg", "right leg"]
_JOINTS = [f"{what} {joint}" for joint in (1, 2) for what in ("cosine", "sine")]
NAMES = {
    "AcrobotEnv": ([*_JOINTS, "spin 1", "spin 2"], ["torque -1", "none", "torque +1"]),
    "CartPoleEnv": (["cart position", "cart speed", "pole angle", "pole spin"], ["left", "right"]),
    "CliffWalkingEnv": (["square"], ["up", "right", "down", "left"]),
    "Continuous_MountainCarEnv": (_CAR, ["force"]),
    "FrozenLakeEnv": (["square"], ["left", "down", "right", "up"]),
    "LunarLander": (_LANDER, ["none", "left engine", "main engine", "right engine"]),
    "MountainCarEnv": (_CAR, ["left", "none", "right"]),
    "PendulumEnv": (["cosine", "sine", "spin"], ["torque"]),
}
"""By the environment's class."""


def known_names(env: Any, layout: ObservationLayout) -> tuple[list[str], list[str]]:
    """Numbered features and no actions, unless it is known and no wrapper changed its spaces."""
    base = env.unwrapped
    features, moves = NAMES.get(type(base).__name__, ([], []))
    for layer in reversed(layers_of(env)):
        changes_actions = layer is not base and layer.action_space != layer.env.action_space
        moves = _action_names(layer) or ([] if changes_actions else moves)
    same_features = env.observation_space.shape == base.observation_space.shape
    if not same_features or len(features) != len(layout.feature_names):
        features = list(layout.feature_names)
    return features, moves


def _action_names(layer: Any) -> list[str]:
    """Those that a game or a wrapper gives itself."""
    if hasattr(layer, "get_action_meanings"):
        return [name.lower() for name in layer.get_action_meanings()]
    if hasattr(getattr(layer, "actions", None), "__members__"):  # As in MiniGrid.
        return list(layer.actions.__members__)
    if highway.is_highway(layer):
        return highway.action_names(layer)
    if isinstance(layer.action_space, MultiBinary) and hasattr(layer, "buttons"):  # stable-retro.
        return [str(button).lower() for button in layer.buttons]
    names = getattr(layer, "action_names", None)
    return list(map(str, names)) if isinstance(names, list | tuple) else []
