"""Minari's episodes as mappings of arrays. Minari itself is never imported."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

import numpy as np
from gymnasium import spaces

from rightreason.stimuli.own_code import ErrorContext

SMALLEST_SCREEN = 32
"""A smaller picture is a grid of symbols."""
MEND = "Otherwise pass mappings of arrays, with `frames`."


def is_dataset(episodes: Any) -> bool:
    return hasattr(episodes, "iterate_episodes")


def as_mapping(episode: Any) -> dict[str, Any]:
    """Observations that are colour pictures are the frames."""
    arrays = {name: getattr(episode, name) for name in ("actions", "rewards", "terminations")}
    shape: Any = getattr(seen := episode.observations, "shape", ())
    is_screen = len(shape) == 4 and shape[3] == 3 and min(shape[1:3]) >= SMALLEST_SCREEN
    return arrays | {"frames" if is_screen and seen.dtype == np.uint8 else "observations": seen}


def episodes_of(dataset: Any, errors: ErrorContext) -> Iterator[dict[str, Any]]:
    """A dataset keeps no frames, so its actions are played again unless it observed the screen."""
    starts = dataset.storage.get_episode_metadata(dataset.episode_indices)
    for number, (episode, start) in enumerate(zip(dataset, starts, strict=True)):
        arrays = as_mapping(episode)
        if "frames" not in arrays:
            if dataset.env_spec is None or start.get("seed") is None:
                raise errors.error(
                    f"has no pictures in episode {number}, and no environment and seed from which "
                    f"to draw them. Collect it with minari.DataCollector. {MEND}"
                )
            arrays["frames"] = _replayed(dataset, episode, start, number, errors)
        if isinstance(space := dataset.action_space, spaces.Discrete):
            arrays["actions"] = episode.actions - space.start
        yield arrays


def _replayed(
    dataset: Any, episode: Any, start: Mapping[str, Any], number: int, errors: ErrorContext
) -> Iterator[Any]:
    stored = numbers_in(episode.observations)
    with closing(dataset.recover_environment(render_mode="rgb_array")) as env:
        seen, _ = env.reset(seed=int(start["seed"]), options=start.get("options") or None)
        for step in range(len(episode.rewards) + 1):
            pairs = []
            if step:
                seen, reward, *_ = env.step(episode.actions[step - 1])
                pairs.append((np.asarray(reward), episode.rewards[step - 1]))
            pairs += zip(numbers_in(seen), (each[step] for each in stored), strict=True)
            # Minari keeps pictures as JPEG, which changes their levels.
            if not all(
                _is_picture(now) or np.allclose(now, then, atol=1e-4) for now, then in pairs
            ):
                raise errors.error(
                    f"cannot be drawn: played again, episode {number} goes another way at step "
                    f"{step}. Use the version of the environment that made it. {MEND}"
                )
            yield env.render()


def _is_picture(observation: np.ndarray) -> bool:
    sides = observation.shape[:2]
    return observation.dtype == np.uint8 and len(sides) == 2 and min(sides) >= SMALLEST_SCREEN


def numbers_in(observations: Any) -> list[np.ndarray]:
    """The arrays of a Dict or a Tuple, without its texts."""
    if isinstance(observations, Mapping):
        return [each for key in sorted(observations) for each in numbers_in(observations[key])]
    if isinstance(observations, tuple):
        return [each for part in observations for each in numbers_in(part)]
    array = np.asarray(observations)
    return [array] if array.dtype.kind in "biuf" else []
