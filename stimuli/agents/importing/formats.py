"""How other projects name their weights. To import another, add a line to `FORMATS`."""

from dataclasses import dataclass, field

from torch import Tensor

from rightreason.stimuli.agents.card import Architecture
from rightreason.stimuli.games.preprocessing import BABY_A3C, CLEANRL, SB3, Preprocessing


@dataclass(frozen=True)
class CheckpointFormat:
    source: str
    architecture: Architecture
    preprocessing: Preprocessing
    layers: dict[str, str]
    """Their name for each of our layers."""
    spare: tuple[str, ...] = ()
    """Prefixes of weights that play no part in acting."""
    branches: dict[str, str] = field(default_factory=dict)
    """Their `nn.Sequential` for each of our branches. It may end with the output layer."""

    def renamed(self, weights: dict[str, Tensor]) -> dict[str, Tensor] | None:
        """The weights under our names, if they have this format."""
        used = {name: weight for name, weight in weights.items() if not name.startswith(self.spare)}
        theirs = {name.rpartition(".")[0] for name in used}
        layers = dict(self.layers)
        for branch, sequence in self.branches.items():
            count = sum(name.startswith(f"{sequence}.") for name in theirs)
            names = [f"{sequence}.{2 * at}" for at in range(count)]
            if branch not in layers and names:
                layers[branch] = names.pop()
            layers |= {f"{branch}_branch.layers.{at}": name for at, name in enumerate(names)}
        if theirs != set(layers.values()) or "actor" not in layers:
            return None
        ours = {name: layer for layer, name in layers.items()}
        parts = ((*name.rpartition("."), weight) for name, weight in used.items())
        return {f"{ours[layer]}.{part}": weight for layer, _, part, weight in parts}


def _recurrent(cell: str) -> dict[str, str]:
    convs = {f"convs.{index}": f"conv{index + 1}" for index in range(4)}
    return convs | {"cell": cell, "actor": "actor_linear", "critic": "critic_linear"}


def _four_frame(convs: str, **rest: str) -> dict[str, str]:
    return {f"convs.{index}": f"{convs}.{2 * index}" for index in range(3)} | rest


FORMATS = (
    CheckpointFormat("baby-a3c", "gru", BABY_A3C, _recurrent("gru")),
    CheckpointFormat("visualize_atari", "lstm", BABY_A3C, _recurrent("lstm")),
    CheckpointFormat(
        "Stable-Baselines3 PPO or A2C",
        "four-frame",
        SB3,
        _four_frame(
            "features_extractor.cnn",
            dense="features_extractor.linear.0",
            actor="action_net",
            critic="value_net",
        ),
        spare=("pi_features_extractor.", "vf_features_extractor."),
        branches={"actor": "mlp_extractor.policy_net", "critic": "mlp_extractor.value_net"},
    ),
    CheckpointFormat(
        "Stable-Baselines3 DQN",
        "four-frame-q",
        SB3,
        _four_frame("q_net.features_extractor.cnn", dense="q_net.features_extractor.linear.0"),
        spare=("q_net_target.",),
        branches={"actor": "q_net.q_net"},
    ),
    CheckpointFormat(
        "CleanRL PPO",
        "four-frame",
        CLEANRL,
        _four_frame("network", dense="network.7", actor="actor", critic="critic"),
    ),
    CheckpointFormat(
        "CleanRL DQN",
        "four-frame-q",
        CLEANRL,
        _four_frame("network", dense="network.7", actor="network.9"),
    ),
)
