"""The three ways in which a Gymnasium environment says which actions may be taken."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.games.layout import ObservationLayout, Part

KEYS = ("action_mask", "action_masks")
"""In `info`, or in a Dict observation."""
SHORT_KEY = "mask"
"""Tianshou's. Other things are called so too, so it needs an entry for each action."""


def given_mask(
    layout: ObservationLayout, actions: int, env: Any, observation: Any, info: Any
) -> Any:
    if env.has_wrapper_attr("action_masks"):
        masks = env.get_wrapper_attr("action_masks")
        return masks() if callable(masks) else masks
    for key in KEYS if isinstance(info, Mapping) else ():
        if key in info:
            return info[key]
    part = _mask_part(layout, actions)
    return observation[part.path[0]] if part else None


def mask_entries(layout: ObservationLayout, actions: int) -> NDArray[np.bool_]:
    """Where an observation holds the mask. That is a rule of the game, so nothing disturbs it."""
    entries = np.zeros(layout.shape, bool)
    if part := _mask_part(layout, actions):
        entries[part.span] = True
    return entries


def _mask_part(layout: ObservationLayout, actions: int) -> Part | None:
    parts = {part.path: part for part in layout.parts if math.prod(part.shape) == actions}
    return next((parts[key,] for key in (*KEYS, SHORT_KEY) if (key,) in parts), None)
