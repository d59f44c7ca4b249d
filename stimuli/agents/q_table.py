"""A table of Q-values as a policy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from rightreason.stimuli.games.gym.environment import Environment
from rightreason.stimuli.own_code import ErrorContext

TABLES = (np.ndarray, torch.Tensor, Mapping)


class QTable:
    """An array with an axis for each number of the state, or a dictionary of rows by state."""

    def __init__(self, table: Any, environment: Environment, errors: ErrorContext) -> None:
        parts = environment.layout.parts
        if not all(part.choices for part in parts):
            raise errors.error(
                "is a table, and the states are not whole numbers. Wrap the environment as in "
                "training, or pass a function that finds each observation's row."
            )
        self.first, sizes = np.array([each for part in parts for each in part.choices]).T
        self.paths = [part.path for part in parts]
        if isinstance(table, Mapping):
            self.rows: Any = {_key(state): row for state, row in table.items()}
            # Asking a defaultdict would add to it.
            self.unseen: Any = (getattr(table, "default_factory", None) or tuple)()
            if not all(len(state) == len(sizes) for state in self.rows):
                raise errors.error(f"needs states of {len(sizes)} whole numbers as its keys.")
            return
        self.rows = torch.as_tensor(table).numpy(force=True)
        if list(self.rows.shape[:-1]) != sizes.tolist():
            raise errors.error(
                f"is a table of the shape {list(self.rows.shape)}. It needs "
                f"{[*sizes.tolist(), environment.actions]}: the states, and then the actions."
            )

    def __call__(self, seen: Any) -> np.ndarray:
        leaves = [_leaf(seen, path) for path in self.paths]
        states = np.hstack([each.numpy(force=True).reshape(len(each), -1) for each in leaves])
        states = states.round().astype(int)
        if not isinstance(self.rows, dict):
            return self.rows[tuple((states - self.first).T)]
        rows = [self.rows.get(_key(state), self.unseen) for state in states]
        if not all(map(len, rows)):
            raise LookupError("the table lacks a state. Make it a defaultdict, as in training")
        return np.array(rows)


def _key(state: Any) -> tuple[int, ...]:
    return tuple(np.ravel(state).tolist())


def _leaf(seen: Any, path: tuple[str | int, ...]) -> torch.Tensor:
    return _leaf(seen[path[0]], path[1:]) if path else seen
