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

from rightreason.stimuli.games.gym.normalisers import freeze_statistics
from rightreason.stimuli.own_code import ErrorContext, working_in

RGB = "rgb_array"
_made: WeakValueDictionary[int, Any] = WeakValueDictionary()

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# Or else pygame takes SIGTERM for a closed window, and the process cannot be stopped.
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")


def _draw_without_a_window() -> None:
    """SDL's dummy driver opens none either, but highway-env takes it to mean no pictures."""
    usual = "" if {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys() else "dummy"
    if sys.platform == "linux" and os.environ.get("SDL_VIDEODRIVER", usual) == "dummy":
        os.environ["SDL_VIDEODRIVER"] = "offscreen"


_draw_without_a_window()


@dataclass(frozen=True)
class EnvFactory:
    source: str | Callable[..., Any]
    """An id, or a function."""
    errors: ErrorContext
    changes: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments."""
    spec: EnvSpec | None = None
    """A worker has not run the lines that registered it."""
    folder: Path | None = None
    """Where the function expects to run."""

    def __call__(self) -> Any:
        _draw_without_a_window()
        if self.spec:
            gymnasium.registry.setdefault(self.spec.id, self.spec)
        home = self.folder if self.folder and self.folder.is_dir() else None
        advice = f"It was made with the changes {dict(self.changes)}." if self.changes else ""
        with working_in(home) if home else nullcontext(), replace(self.errors, advice=advice):
            env = self._make()
        if hasattr(env, "step_wait"):
            env = _from_vector(env, self.errors)
        if not isinstance(env, gymnasium.Env):
            raise self.errors.error(f"is a {type(env).__name__}, not a gymnasium.Env. Return one.")
        if id(env.unwrapped) in _made:
            raise self.errors.error("is the same object at each call. Make a new one each time.")
        _made[id(env.unwrapped)] = env.unwrapped
        if env.render_mode != RGB:
            with self.errors:
                env.unwrapped.render_mode = RGB
        with self.errors:
            for wrapper in (*vector_layers_of(env), *layers_of(env)[:-1]):
                freeze_statistics(wrapper, self.errors)
        return env

    def _make(self) -> Any:
        if isinstance(self.source, str):
            return gymnasium.make(self.spec or self.source, render_mode=RGB, **self.changes)
        asks = "render_mode" in inspect.signature(self.source).parameters
        return self.source(**({"render_mode": RGB} if asks else {}), **self.changes)

    def portable(self, env: gymnasium.Env) -> "EnvFactory":
        """With the registry's entry for `env`, which this has made."""
        made = env.unwrapped.spec
        spec = gymnasium.registry.get(made.id) if made else None
        if spec and isinstance(spec.entry_point, str):
            creator: Any = load_env_creator(spec.entry_point)
            spec = replace(spec, entry_point=creator)
        return replace(self, spec=spec)


def layers_of(env: gymnasium.Env) -> list[gymnasium.Env]:
    """From the outermost wrapper to the game itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def vector_layers_of(env: gymnasium.Env) -> list[Any]:
    """Its Stable-Baselines3 VecEnv, and the wrappers round that."""
    layers = [env.vector] if isinstance(env, _OnlyEnv) else []
    while layers and "venv" in vars(layers[-1]):
        layers.append(layers[-1].venv)
    return layers


def _from_vector(vector: Any, errors: ErrorContext) -> gymnasium.Env:
    if len(getattr(vector.unwrapped, "envs", ())) != 1:
        raise errors.error("is a VecEnv that we cannot step. Use a DummyVecEnv with n_envs=1.")
    return _OnlyEnv(vector)


class _OnlyEnv(gymnasium.Wrapper):
    """The one environment in a Stable-Baselines3 VecEnv, seen through that one's wrappers."""

    def __init__(self, vector: Any) -> None:
        super().__init__(vector.unwrapped.envs[0])
        self.vector, self.observation_space = vector, vector.observation_space
        self._last: tuple[Any, ...] = ()
        self._step, self._reset = self.env.step, self.env.reset
        vars(self.env).update(step=self._step_and_note, reset=self._reset_if_asked)

    def _step_and_note(self, action: Any) -> Any:
        self._last = self._step(action)
        return self._last

    def _reset_if_asked(self, **arguments: Any) -> Any:
        """A VecEnv starts the next game at once, and that must not be filmed."""
        return (self._last[0], {}) if self._last else self._reset(**arguments)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self.vector.seed(seed)
        self._last = ()
        return first_of(self.vector.reset()), self.vector.unwrapped.reset_infos[0]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, _, infos = self.vector.step(np.array([action]))
        return first_of(observations), rewards[0], self._last[2], self._last[3], infos[0]

    def close(self) -> None:
        self.vector.close()


def first_of(batch: Any) -> Any:
    return {key: each[0] for key, each in batch.items()} if isinstance(batch, dict) else batch[0]
