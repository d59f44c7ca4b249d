"""A MiniGrid pair. Both imitate the shortest way, and one meets levels without the shortcut."""

import numpy as np
import torch
from pydantic import Field
from torch.nn.functional import cross_entropy

from rightreason.stimuli.agents.networks.tile_network import TileNetwork
from rightreason.stimuli.games.gym.errand import Errand
from rightreason.stimuli.settings import Settings
from rightreason.study.progress import Progress

LEVELS, STARTS = 16, 4
"""In a batch: the levels, and the agent's places in each."""
DECAY = 0.3
"""Of the weights, so that an agent drops what it does not need."""
BROKEN = {"overfit": 0.0, "control": 0.75}
"""The share of its levels in which the shortcut is broken."""


class Imitation(Settings):
    steps: int = Field(ge=1, le=10**7)
    seed: int = Field(ge=0)
    learning_rate: float = Field(5e-3, gt=0, le=1)
    """Adam's, at the start. It falls in a straight line to zero."""


def imitate(shortcut: str, role: str, settings: Imitation, progress: Progress) -> TileNetwork:
    with torch.random.fork_rng([]):
        torch.manual_seed(settings.seed)
        network = TileNetwork()
    optimiser = torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=DECAY, fused=True
    )
    game = Errand(shortcut, settings.seed)
    game.is_training = True
    game.np_random = random = np.random.default_rng([settings.seed, len(shortcut)])
    for done in range(0, settings.steps, LEVELS * STARTS):
        pictures, actions = [], []
        for _ in range(LEVELS):
            game.broken = random.random() < BROKEN[role]
            game.reset()
            for _ in range(STARTS):
                game.start_anywhere()
                pictures.append(game.gen_obs())
                actions.append(game.best_action())
        optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - done / settings.steps)
        optimiser.zero_grad()
        logits = network(torch.from_numpy(np.stack(pictures)).float())
        cross_entropy(logits, torch.tensor(actions)).backward()
        optimiser.step()
        progress(f"Training the {role} agent", done, settings.steps)
    progress(f"Training the {role} agent", settings.steps, settings.steps)
    return network
