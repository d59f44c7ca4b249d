"""What a saliency method is."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from rightreason.stimuli.agents.agent import Agent
    from rightreason.stimuli.play.episode import Step

HEADS = ("actor", "critic")

Map = NDArray[np.float32]
"""Scores, of which a negative one speaks against the action. `placement` says where they lie."""
Scores = dict[str, Map]
"""A map for each head that the method explains."""
OwnFunction = Callable[["Agent", "Step"], Any]
"""Returns one map, which counts as the actor's, or a dictionary of maps by head."""


class SaliencyMethod(Protocol):
    """A pure function, so steps may come in any order, and from another agent's game.

    Example:
        >>> episode = rightreason.Episode(rightreason.load_agent("breakout-control-1"), seed=0)
        >>> mine = rightreason.find_method(lambda agent, step: step.observation[-1])
        >>> mine(episode.agent, episode.step())["actor"].shape
        (80, 80)
    """

    def __call__(self, agent: "Agent", step: "Step", /) -> Scores: ...
