"""The three ways in which a Gymnasium environment says which actions may be taken."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.games.game import Mask
from rightreason.stimuli.games.gym.observations import Layout, Part

if TYPE_CHECKING:
    from rightreason.stimuli.games.gym.environment import Environment

KEYS = ("action_mask", "action_masks")
"""In `info`, or in a Dict observation."""
SHORT_KEY = "mask"
"""Tianshou's. Other things are called so too, so it needs an entry for each action."""


def read_mask(environment: "Environment", env: Any, observation: Any, info: Any) -> Mask | None:
    """For the decision on this observation. None if the environment gives no mask."""
    if environment.bounds is not None:
        return None
    with environment.blame:
        given = _given(environment.layout, environment.actions, env, observation, info)
        mask = None if given is None else np.array(given, bool).ravel()
    if mask is None or (len(mask) == environment.actions and mask.any()):
        return mask
    if not environment.masked:
        return None
    raise environment.blame.error(
        f"gave an action mask that allows {mask.sum()} of {len(mask)} actions. It needs an entry "
        f"for each of the {environment.actions}, and must allow one while the game goes on. If "
        "the agent was trained without the mask, pass masked=False to from_gymnasium."
    )


def _given(layout: Layout, actions: int, env: Any, observation: Any, info: Any) -> Any:
    if env.has_wrapper_attr("action_masks"):
        masks = env.get_wrapper_attr("action_masks")
        return masks() if callable(masks) else masks
    for key in KEYS if isinstance(info, Mapping) else ():
        if key in info:
            return info[key]
    part = _mask_part(layout, actions)
    return observation[part.path[0]] if part else None


def mask_entries(layout: Layout, actions: int) -> NDArray[np.bool_]:
    """Where an observation holds the mask. That is a rule of the game, so nothing disturbs it."""
    entries = np.zeros(layout.shape, bool)
    if part := _mask_part(layout, actions):
        entries[part.span] = True
    return entries


def _mask_part(layout: Layout, actions: int) -> Part | None:
    parts = {part.path: part for part in layout.parts if math.prod(part.shape) == actions}
    return next((parts[key,] for key in (*KEYS, SHORT_KEY) if (key,) in parts), None)
