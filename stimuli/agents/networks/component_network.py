"""The networks of the agents that play the meadow."""

import torch
from torch import Tensor, nn

from rightreason.stimuli.games.gym.meadow import FEATURES, MOVES, REWARDS, SIDE

HIDDEN = 96


class ComponentNetwork(nn.Module):
    """Each action's Q-value for each kind of reward."""

    def __init__(
        self, inputs: int = len(FEATURES), outputs: int = len(REWARDS) * len(MOVES)
    ) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, outputs),
        )

    def table(self, observation: Tensor) -> Tensor:
        """[batch, components, actions]"""
        return self.layers(observation).unflatten(1, (len(REWARDS), len(MOVES)))

    def forward(self, observation: Tensor) -> dict[str, Tensor]:
        return dict(zip(REWARDS, self.table(observation).unbind(1), strict=True))


class ObjectNetwork(ComponentNetwork):
    """Values each move from where things lie ahead and aside, so all four share what is learnt."""

    def __init__(self) -> None:
        super().__init__(inputs=3 * (len(FEATURES) // 2 + len(REWARDS)), outputs=len(REWARDS))

    def table(self, observation: Tensor) -> Tensor:
        things, robot = observation.unflatten(1, (-1, 2)).split(len(REWARDS), dim=1)
        offsets = torch.cat([things, things - things.roll(1, 1), robot - (SIDE - 1) / 2], dim=1)
        moves = observation.new_tensor(list(MOVES.values()))
        ahead, aside = moves @ offsets.mT, moves.flip(1) @ offsets.mT
        return self.layers(torch.cat([ahead, ahead.abs(), aside.abs()], dim=2) / 2).mT
