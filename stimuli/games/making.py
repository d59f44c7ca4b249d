"""Making a researcher's environment, here or on a worker."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rightreason.stimuli.own_code import Blame, working_in

RGB = "rgb_array"
_made: WeakValueDictionary[int, Any] = WeakValueDictionary()

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# Or else pygame takes SIGTERM for a closed window, and the process cannot be stopped.
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


@dataclass(frozen=True)
class Maker:
    source: str | Callable[..., Any]
    """An id, or a function."""
    blame: Blame
    changes: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments."""
    spec: EnvSpec | None = None
    """A worker has not run the lines that registered it."""
    folder: Path | None = None
    """Where the function expects to run."""

    def __call__(self) -> Any:
        if self.spec:
            gymnasium.registry.setdefault(self.spec.id, self.spec)
        home = self.folder if self.folder and self.folder.is_dir() else None
        advice = f"It was made with the changes {dict(self.changes)}." if self.changes else ""
        with working_in(home) if home else nullcontext(), replace(self.blame, advice=advice):
            env = self._make()
        if hasattr(env, "step_wait"):
            env = _from_vector(env, self.blame)
        if not isinstance(env, gymnasium.Env):
            raise self.blame.error(f"is a {type(env).__name__}, not a gymnasium.Env. Return one.")
        if id(env.unwrapped) in _made:
            raise self.blame.error("is the same object at each call. Make a new one each time.")
        _made[id(env.unwrapped)] = env.unwrapped
        if env.render_mode != RGB:
            with self.blame:
                env.unwrapped.render_mode = RGB
        return env

    def _make(self) -> Any:
        if isinstance(self.source, str):
            return gymnasium.make(self.spec or self.source, render_mode=RGB, **self.changes)
        asks = "render_mode" in inspect.signature(self.source).parameters
        return self.source(**({"render_mode": RGB} if asks else {}), **self.changes)

    def portable(self, env: gymnasium.Env) -> "Maker":
        """With the registry's entry for `env`, which this has made."""
        made = env.unwrapped.spec
        spec = gymnasium.registry.get(made.id) if made else None
        if spec and isinstance(spec.entry_point, str):
            creator: Any = load_env_creator(spec.entry_point)
            spec = replace(spec, entry_point=creator)
        return replace(self, spec=spec)


def _from_vector(vector: Any, blame: Blame) -> gymnasium.Env:
    if len(getattr(vector.unwrapped, "envs", ())) != 1:
        raise blame.error("is a VecEnv that we cannot step. Use a DummyVecEnv with n_envs=1.")
    return _OnlyEnv(vector)


class _OnlyEnv(gymnasium.Wrapper):
    """The one environment in a Stable-Baselines3 VecEnv, seen through that one's wrappers."""

    def __init__(self, vector: Any) -> None:
        super().__init__(vector.unwrapped.envs[0])
        self._vector, self.observation_space = vector, vector.observation_space
        self._reward, self._over = 0.0, False
        self._last: tuple[Any, Any, bool, bool, Any] = (None, 0.0, False, False, {})
        # As in the library's `evaluate_policy`, a game and its score are the Monitor's: whole,
        # and neither clipped nor normalised.
        scorer = monitor = self.env
        while isinstance(monitor, gymnasium.Wrapper):
            scorer = monitor if hasattr(monitor, "get_episode_rewards") else scorer
            monitor = monitor.env
        self._scored_step, self._reset = scorer.step, scorer.reset
        vars(scorer).update(step=self._keep_score, reset=self._reset_unless_over)

    def _keep_score(self, action: Any) -> Any:
        if self._over:
            return self._last
        self._last = _, reward, ended, cut, _ = self._scored_step(action)
        self._reward, self._over = self._reward + float(reward), bool(ended or cut)
        return self._last

    def _reset_unless_over(self, **arguments: Any) -> Any:
        """A VecEnv starts the next game at once, and that must not be filmed."""
        return (self._last[0], {}) if self._over else self._reset(**arguments)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._vector.seed(seed)
        self._reward, self._over = 0.0, False
        return _first(self._vector.reset()), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, _, _, infos = self._vector.step(np.array([action]))
        reward, self._reward = self._reward, 0.0
        return _first(observations), reward, *self._last[2:4], infos[0]


def _first(batch: Any) -> Any:
    return {key: each[0] for key, each in batch.items()} if isinstance(batch, dict) else batch[0]
