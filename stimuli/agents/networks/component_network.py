"""The network of the agents that play the meadow."""

from torch import Tensor, nn

from rightreason.stimuli.games.gym.meadow import FEATURES, MOVES, REWARDS

HIDDEN = 96


class ComponentNetwork(nn.Module):
    """Each action's Q-value for each kind of reward."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(len(FEATURES), HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, len(REWARDS) * len(MOVES)),
        )

    def table(self, observation: Tensor) -> Tensor:
        """[batch, components, actions]"""
        return self.layers(observation).unflatten(1, (len(REWARDS), len(MOVES)))

    def forward(self, observation: Tensor) -> dict[str, Tensor]:
        return dict(zip(REWARDS, self.table(observation).unbind(1), strict=True))
