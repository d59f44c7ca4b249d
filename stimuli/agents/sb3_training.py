"""Whether an environment is the one in which a Stable-Baselines3 model was trained."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from rightreason.stimuli.agents.sb3 import fit_shape, policy_of
from rightreason.stimuli.games.gym.environment import Environment
from rightreason.stimuli.games.gym.making import first_of, vector_layers_of
from rightreason.stimuli.games.gym.normalisers import LOAD_VEC_NORMALIZE
from rightreason.stimuli.games.layout import Floats
from rightreason.stimuli.own_code import ErrorContext

UNBOUNDED = 1e30
"""Some environments write the largest float, and their later versions infinity."""
GAMES, DECISIONS = 8, 25


def check_as_trained(model: Any, environment: Environment, errors: ErrorContext) -> None:
    """The shapes are known to fit."""
    policy, env = policy_of(model), environment.start(0).env
    vector = [layer for layer in vector_layers_of(env) if "norm_obs" in vars(layer)]
    is_trained = getattr(model, "num_timesteps", 0) > 0
    if is_trained and not vector and _was_normalised(model, environment):
        raise errors.error(
            f"was trained under VecNormalize, and the environment has none. {LOAD_VEC_NORMALIZE} "
            "If training left the observations alone, wrap it in VecNormalize(…, norm_obs=False)."
        )
    if is_trained and model._last_original_obs is None and any(each.norm_obs for each in vector):
        raise errors.error("was trained without VecNormalize. Take it off the environment.")
    for name in ("action_space", "observation_space"):
        if differing := _differing(getattr(policy, name), getattr(env, name)):
            trained, given = differing
            raise errors.error(
                f"was trained with the {name} {trained}, and the environment has {given}. Give it "
                "the wrappers of training, such as RescaleAction or RescaleObservation. If only "
                f'the declared bounds differ, load the model with custom_objects={{"{name}": …}}.'
            )


def _differing(trained: Any, given: Any) -> tuple[Any, Any] | None:
    """The two spaces, or the first of their parts, if their ranges differ."""
    if isinstance(trained, spaces.Dict):
        return next(filter(None, (_differing(trained[key], given[key]) for key in trained)), None)
    return None if _same_range(trained, given) else (trained, given)


def _same_range(trained: Any, given: Any) -> bool:
    if not (isinstance(trained, spaces.Box) and isinstance(given, spaces.Box)):
        return bool(trained == given)
    theirs, ours = (
        np.array([space.low, space.high], float).clip(-UNBOUNDED, UNBOUNDED)
        for space in (trained, given)
    )
    return np.allclose(theirs, fit_shape(torch.from_numpy(ours), trained.shape), rtol=1e-4)


def _was_normalised(model: Any, environment: Environment) -> bool:
    """The library saves no statistics with a model, only the last observation, raw and as seen."""
    if model.env is not None:
        return bool(getattr(model.get_vec_normalize_env(), "norm_obs", False))
    raw, seen, space = model._last_original_obs, model._last_obs, model.observation_space
    if raw is None or seen is None:
        return False
    parts = [(raw[k], seen[k], space[k]) for k in raw] if isinstance(raw, dict) else []
    parts = [part for part in parts or [(raw, seen, space)] if part[1].dtype.kind == "f"]
    if not parts or not hasattr(model, "replay_buffer"):
        return bool(parts)
    # Without VecNormalize, an off-policy model keeps the observation before in place of the raw.
    if any(raw.dtype != seen.dtype or _leaves(space, raw, seen) for raw, seen, space in parts):
        return True
    if environment.layout.pictures:
        return False
    before, after = (environment.layout.encode(first_of(each)) for each in (raw, seen))
    return _is_out_of_reach(environment, before, after)


def _leaves(space: Any, raw: np.ndarray, seen: np.ndarray) -> bool:
    """Whether `seen` lies well outside bounds that hold `raw`."""
    margin = (space.high / 2 - space.low / 2) / 50
    inside = [(space.low - margin <= each) & (each <= space.high + margin) for each in (raw, seen)]
    return bool((inside[0] & ~inside[1]).any())


def _random_games(environment: Environment) -> list[list[Floats]]:
    """The first observations of each."""
    games = []
    for seed in range(GAMES):
        game = environment.start(seed)
        games.append([game.observation])
        while not game.over and len(games[-1]) <= DECISIONS:
            game.act(game.random_action())
            games[-1].append(game.observation)
    return games


def _is_out_of_reach(environment: Environment, before: Floats, after: Floats) -> bool:
    """Whether neither a step nor a new game could lead from one to the other."""
    games = _random_games(environment)
    starts, visited = np.array([each[0] for each in games]), np.concatenate(games)
    longest_step = abs(np.concatenate([np.diff(each, axis=0) for each in games])).max(0)
    is_start = abs(after - starts.mean(0)) <= 1.5 * np.ptp(starts, axis=0)
    if is_start.mean() > 0.9 or not (moves := longest_step > 0).any():
        return False
    # A trained agent goes further than random play, and then faster too.
    centre = visited.mean(0)
    further = abs(before - centre)[moves] / abs(visited - centre).max(0)[moves]
    leaps = abs(after - before) > 3 * longest_step * max(further.max(), 1)
    return bool(leaps[moves].mean() >= 0.25)
