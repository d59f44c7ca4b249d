"""Who takes the wheel when a participant steps in."""

from typing import Any


def steer(road: Any) -> int:
    """The road's own planner, which sees every obstacle."""
    return road.best_action()
