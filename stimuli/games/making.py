"""Making a researcher's environment, here or on a worker."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rightreason.stimuli.own_code import Blame, working_in

RGB = "rgb_array"

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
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

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._vector.seed(seed)
        observations = self._vector.reset()
        # A VecEnv would start the next game at once, and that must not be filmed.
        self.env.reset = lambda **_: (self.env.observation_space.sample(), {})  # type: ignore[method-assign]
        return _first(observations), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, over, infos = self._vector.step([action])
        return _first(observations), rewards[0], over[0], False, infos[0]


def _first(batch: Any) -> Any:
    return {key: each[0] for key, each in batch.items()} if isinstance(batch, dict) else batch[0]
