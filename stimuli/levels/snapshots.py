"""Saving an environment's state, going back to it, and telling two states apart."""

import hashlib
import io
import pickle
from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from rightreason.stimuli.games.gym.making import layers_of
from rightreason.stimuli.play.chance import GENERATORS

Attribute = tuple[int, str]
"""A layer's number from the outermost wrapper, and a name."""
CODE = (type, FunctionType, BuiltinFunctionType, MethodType, ModuleType, partial)
FIXTURES = (gymnasium.Env, gymnasium.Space, EnvSpec)
WHOLE_NUMBERS = (int, np.integer)
NO_STATE = ("P", "step")
"""The table of rules in Gymnasium's small games, which is slow to copy, and `Run`'s meter."""


def _is_canvas(kind: type) -> bool:
    return kind.__module__.startswith("pygame")


class Snapshots:
    """Unless `is_exact`, random generators run on, and only the game itself names a state."""

    def __init__(self, env: Any, is_exact: bool) -> None:
        self.layers, self._is_exact = layers_of(env), is_exact
        shared = (*CODE, *FIXTURES, *(() if is_exact else GENERATORS))
        self._is_shared: Callable[[Any], bool] = cache(
            lambda kind: issubclass(kind, shared) or _is_canvas(kind)
        )
        self._shared: dict[int, Any] = {}

    def attributes(self) -> dict[Attribute, Any]:
        return {
            (at, name): value
            for at, layer in enumerate(self.layers)
            for name, value in vars(layer).items()
            if name not in NO_STATE
        }

    def save(self) -> bytes:
        return _pickled(self.attributes(), self._keep)

    def restore(self, saved: bytes) -> None:
        for at, name in self.attributes():
            del vars(self.layers[at])[name]
        for (at, name), value in _Unpickler(saved, self._shared).load().items():
            vars(self.layers[at])[name] = value

    def name(self, clocks: Collection[Attribute]) -> bytes:
        """Equal for two states only if all that they hold is, seen or not, bar the clocks."""
        values, game = list(self.attributes().items()), len(self.layers) - 1
        if not self._is_exact:
            values = [(key, value) for key, value in values if key[0] == game and key not in clocks]
        try:
            content = _pickled(values, self._mark, by_value=True)
        except (ValueError, RecursionError):  # Its objects refer to each other in a circle.
            content = _pickled(values, self._mark)
        return hashlib.sha256(content).digest()

    def _keep(self, value: Any) -> int | None:
        if not self._is_shared(type(value)):
            return None
        self._shared[id(value)] = value
        return id(value)

    def _mark(self, value: Any) -> int | str | None:
        if isinstance(value, WHOLE_NUMBERS):  # A start is often given in the other sort.
            return str(value)
        if not self._is_shared(type(value)):
            return None
        return 0 if _is_canvas(type(value)) else self._keep(value)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, refer: Callable[[Any], object]) -> None:
        self.persistent_id = refer  # type: ignore[method-assign]
        super().__init__(file)


class _Unpickler(pickle.Unpickler):
    def __init__(self, saved: bytes, shared: Mapping[int, Any]) -> None:
        self.persistent_load = shared.__getitem__  # type: ignore[method-assign]
        super().__init__(io.BytesIO(saved))


def _pickled(value: Any, refer: Callable[[Any], object], by_value: bool = False) -> bytes:
    pickler = _Pickler(content := io.BytesIO(), refer)
    # Otherwise the bytes would also tell which equal values happen to be one object.
    pickler.fast = by_value
    pickler.dump(value)
    return content.getvalue()
