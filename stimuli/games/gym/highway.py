"""highway-env, which keeps its frames and its cars where Gymnasium has no word for them."""

from collections.abc import Callable
from typing import Any

from gymnasium.spaces import flatdim

SPEED = 2
"""Of its own videos, over real time."""


def is_highway(game: Any) -> bool:
    return hasattr(game, "set_record_video_wrapper") and hasattr(game, "_automatic_rendering")


def frame_rate(game: Any) -> float:
    return float(SPEED * game.config["simulation_frequency"])


def call_between_frames(game: Any, function: Callable[[], None]) -> None:
    """It skips a recorder unless it has drawn, and we count frames where nothing is drawn."""
    game._automatic_rendering = function


def action_names(game: Any) -> list[str]:
    actions = getattr(game.action_type, "actions", {})
    return [name.lower().replace("_", " ") for name in actions.values()]


def lists_cars(env: Any) -> bool:
    """Whether each row of the observation is a car, the nearest first, as the game gave it."""
    seen = (game := env.unwrapped).observation_type
    is_listed = type(seen).__name__ == "KinematicObservation" and seen.order == "sorted"
    return is_listed and flatdim(env.observation_space) == flatdim(game.observation_space)


def place_of_car(game: Any, feature: int) -> Callable[[], Any] | None:
    seen = game.observation_type
    others = game.road.close_objects_to(
        seen.observer_vehicle,
        game.PERCEPTION_DISTANCE,
        count=seen.vehicles_count - 1,
        see_behind=seen.see_behind,
        vehicles_only=not seen.include_obstacles,
    )
    cars, row = [seen.observer_vehicle, *others], feature // len(seen.features)
    if row >= len(cars):
        return None
    return lambda: game.viewer.sim_surface.vec2pix(cars[row].position)
