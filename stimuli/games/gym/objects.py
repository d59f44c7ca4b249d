"""Where on the screen the object lies that each feature describes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rightreason.stimuli.games.layout import Floats
from rightreason.stimuli.own_code import ErrorContext

FeaturePlace = Callable[[Any, int], Any]
"""From the game and a feature's number to (x, y), to a function that follows it, or to None.

A third number is the radius of a ring that clears the object.
"""
_ADVICE = "It is called as function(env, feature)."


def follow(place_of: FeaturePlace, game: Any, features: int) -> Callable[[], Floats]:
    """Gives each feature's (x, y) or NaN, for the objects that are observed at this decision.

    Lists are often sorted by distance, so a later frame's list would mark other objects.
    """
    errors = ErrorContext.of("feature_place", place_of, _ADVICE)
    with errors:
        found = [place_of(game, feature) for feature in range(features)]

    def places() -> Floats:
        with errors:
            now = [each() if callable(each) else each for each in found]
            points = [np.array((np.nan,) * 2 if p is None else p, np.float32) for p in now]
        if any(point.shape not in ((2,), (3,)) for point in points):
            raise errors.error("must give (x, y) in pixels, a function that does, or None.")
        size = max(map(len, points))
        return np.stack([np.pad(point, (0, size - len(point))) for point in points])

    return places
