"""MultiDiscrete and MultiBinary actions, as one numbered action for each combination.

So whatever ranks, samples or names discrete actions needs to know nothing of their parts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise, product
from typing import Any

import numpy as np
from gymnasium import spaces

MOST_COMBINATIONS = 2**16


@dataclass(frozen=True)
class Combinations:
    """They are numbered with the last part changing fastest."""

    space: Any
    first: list[int]
    sizes: list[int]

    @classmethod
    def of(cls, space: Any) -> "Combinations | None":
        if isinstance(space, spaces.MultiDiscrete):
            return cls(space, space.start.ravel().tolist(), space.nvec.ravel().tolist())
        if isinstance(space, spaces.MultiBinary):
            return cls(space, [0] * (buttons := math.prod(space.shape)), [2] * buttons)
        return None

    @property
    def are_buttons(self) -> bool:
        return isinstance(self.space, spaces.MultiBinary)

    @property
    def choices(self) -> int:
        """Of all parts together. A mask has an entry for each."""
        return sum(self.sizes)

    @property
    def width(self) -> int:
        """How many names or logits describe them: one for each button, or else each choice."""
        return len(self.sizes) if self.are_buttons else self.choices

    def native(self, action: int) -> np.ndarray:
        parts = np.add(self.first, np.unravel_index(action, self.sizes))
        return parts.astype(self.space.dtype).reshape(self.space.shape)

    def summed(self, rows: Any) -> Any:
        """From an array or tensor [n, choices] to each combination's sum, [n, combinations]."""
        parts = (rows[:, span] for span in self._spans)
        return reduce(lambda a, b: (a[:, :, None] + b[:, None]).reshape(len(rows), -1), parts)

    def names(self, given: Sequence[str]) -> list[str]:
        """From `width` names, or from none."""
        if not given:
            values = (range(a, a + n) for a, n in zip(self.first, self.sizes, strict=True))
            return [f"action {','.join(map(str, each))}" for each in product(*values)]
        choices = [each for name in given for each in ("", name)] if self.are_buttons else given
        parts = (choices[span] for span in self._spans)
        return [" + ".join(filter(None, each)) or "none" for each in product(*parts)]

    @property
    def _spans(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(accumulate(self.sizes, initial=0))]
