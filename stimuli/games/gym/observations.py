"""A Gymnasium observation as one array of floats, in which some parts are pictures.

Saliency scores *places*: the cells of each picture, and then each feature.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rightreason.stimuli.games.game import Screen

Floats = NDArray[np.float32]

SMALLEST_SIDE = 5
MOST_FEATURES_IN_A_TABLE = 64
"""Two axes of floats with more entries than this are a picture."""
MOST_CELLS = 128
"""Along one side of a picture's map."""
MOST_ALTERNATIVES = 8
_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


@dataclass(frozen=True)
class Part:
    path: tuple[str | int, ...]
    """Its keys in a Dict or a Tuple."""
    shape: tuple[int, ...]
    start: int
    """Where it begins in the flattened observation."""
    rows_axis: int | None
    """Of a picture, whose columns are the next axis. Other axes are colours or frames."""
    choices: tuple[tuple[int, int], ...]
    """If its entries are discrete: each one's first value, and how many it has."""
    white: float

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))

    @property
    def axes(self) -> tuple[int, int]:
        return (self.rows_axis or 0), (self.rows_axis or 0) + 1

    @property
    def sides(self) -> tuple[int, int]:
        return self.shape[self.axes[0]], self.shape[self.axes[1]]

    @property
    def grid(self) -> tuple[int, int]:
        return min(self.sides[0], MOST_CELLS), min(self.sides[1], MOST_CELLS)

    def planes(self, observation: NDArray[Any]) -> NDArray[Any]:
        """A picture as [channels, rows, columns]."""
        own = observation.reshape(-1)[self.span].reshape(self.shape)
        return np.moveaxis(own, self.axes, (-2, -1)).reshape(-1, *self.sides)

    def drawn(self, observation: NDArray[Any]) -> Screen:
        """In colour if it has three channels, or a stack of threes; otherwise their mean."""
        planes = self.planes(observation)
        channels = [side for axis, side in enumerate(self.shape) if axis not in self.axes]
        shown = planes[-3:] if channels[-1:] == [3] else planes.mean(0, keepdims=True).repeat(3, 0)
        black = min(shown.min(), 0)  # A normalised picture is half below zero.
        levels = ((shown - black) * 255 / (self.white - black)).clip(0, 255).astype(np.uint8)
        return np.ascontiguousarray(np.moveaxis(levels, 0, -1))


@dataclass(frozen=True, eq=False)
class Layout:
    parts: tuple[Part, ...]
    feature_names: tuple[str, ...]
    usual: Floats
    """What stands for "nothing" at each flattened entry: black, or its usual value."""

    @classmethod
    def of(cls, space: spaces.Space[Any]) -> "Layout":
        """Entries that are not numbers, such as a mission's text, are left out."""
        parts: list[Part] = []
        for path, leaf in _leaves(space):
            start, shape = parts[-1].span.stop if parts else 0, tuple(leaf.shape or ())
            parts.append(Part(path, shape, start, _rows_axis(leaf), _choices(leaf), 1.0))
        names = tuple(name for part in parts if part.rows_axis is None for name in _names(part))
        return cls(tuple(parts), names, np.zeros(parts[-1].span.stop if parts else 0, np.float32))

    def fitted(self, observations: Sequence[Floats]) -> "Layout":
        """With the brightest and the usual values of these observations."""
        seen, usual, parts = np.stack(observations).reshape(len(observations), -1), [], []
        for part in self.parts:
            own = seen[:, part.span]
            if part.rows_axis is not None:
                # Symbolic grids use few of the 256 levels that their space allows.
                part = replace(part, white=255.0 if own.max() > 64 else max(float(own.max()), 1.0))
                usual.append(np.zeros(own.shape[1]))
            else:
                usual.append(np.sort(own, axis=0)[len(own) // 2] if part.choices else own.mean(0))
            parts.append(part)
        return replace(self, parts=tuple(parts), usual=np.concatenate(usual).astype(np.float32))

    @property
    def is_nested(self) -> bool:
        return bool(self.parts[0].path)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.usual.shape if self.is_nested else self.parts[0].shape

    @cached_property
    def pictures(self) -> list[Part]:
        return [part for part in self.parts if part.rows_axis is not None]

    @cached_property
    def photographs(self) -> list[Part]:
        """The pictures that are no grids of symbols, in which another number is another thing."""
        return [part for part in self.pictures if part.white in (1, 255)]

    def encode(self, observation: Any) -> Floats:
        if not self.is_nested:
            return np.array(observation, dtype=np.float32).reshape(self.shape)
        flat = np.empty(self.shape, np.float32)
        for part in self.parts:
            leaf = observation
            for key in part.path:
                leaf = leaf[key]
            flat[part.span] = np.ravel(leaf)
        return flat

    def decode(self, batch: Any) -> Any:
        """A batch as its policy takes it: for a Dict or a Tuple, a dictionary of batches."""
        if not self.is_nested:
            return batch
        nested: dict[Any, Any] = {}
        for part in self.parts:
            holder = nested
            for key in part.path[:-1]:
                holder = holder.setdefault(key, {})
            holder[part.path[-1]] = batch[:, part.span].reshape(len(batch), *part.shape)
        return nested

    @cached_property
    def features(self) -> NDArray[np.intp]:
        """The flattened entries that are in no picture."""
        spans = [part.span for part in self.parts if part.rows_axis is None]
        return np.array([at for span in spans for at in range(span.start, span.stop)], np.intp)

    @property
    def map_shape(self) -> tuple[int, ...]:
        if len(self.parts) == len(self.pictures) == 1:
            return self.pictures[0].grid
        return (sum(math.prod(part.grid) for part in self.pictures) + len(self.features),)

    @cached_property
    def places(self) -> NDArray[np.intp]:
        """Each flattened entry's place."""
        places, first = np.empty(len(self.usual), np.intp), 0
        for part in self.pictures:
            (down, across), (rows, columns) = part.grid, part.sides
            cells = np.arange(rows)[:, None] * down // rows * across
            cells = cells + np.arange(columns) * across // columns
            trailing = (1,) * (len(part.shape) - part.axes[1] - 1)
            spread = np.broadcast_to(cells.reshape(*part.sides, *trailing), part.shape)
            places[part.span], first = first + spread.ravel(), first + down * across
        places[self.features] = first + np.arange(len(self.features))
        return places

    def split(self, scores: Floats) -> tuple[list[Floats], Floats]:
        """A map as one for each picture, and a score for each feature."""
        if len(self.map_shape) == 2:
            return [scores], scores[:0, 0]
        ends = np.cumsum([math.prod(part.grid) for part in self.pictures], dtype=int)
        *cells, features = np.split(scores, ends)
        return [own.reshape(p.grid) for own, p in zip(cells, self.pictures, strict=True)], features

    @cached_property
    def alternatives(self) -> list[tuple[int, float]]:
        """A feature's number, and a value to try in its place. A discrete one has several."""
        choices = [
            choice
            for part in self.parts
            if part.rows_axis is None
            for choice in part.choices or [None] * math.prod(part.shape)
        ]
        return [
            (number, float(value))
            for number, (at, choice) in enumerate(zip(self.features, choices, strict=True))
            for value in (_some_of(*choice) if choice else [self.usual[at]])
        ]

    @property
    def noise_scale(self) -> Floats:
        """Noise of level 1 at each entry: white, one unit, or for a discrete entry none."""
        levels = [0 if part.choices else part.white for part in self.parts]
        sizes = [math.prod(part.shape) for part in self.parts]
        return np.repeat(levels, sizes).astype(np.float32).reshape(self.shape)


def _some_of(first: int, count: int) -> NDArray[np.float64]:
    return first + np.linspace(0, count - 1, min(count, MOST_ALTERNATIVES)).round()


def _leaves(space: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, _ARRAYS):
        yield path, space
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        inner = space.spaces
        for key, each in inner.items() if isinstance(inner, Mapping) else enumerate(inner):
            yield from _leaves(each, (*path, key))


def _rows_axis(space: Any) -> int | None:
    shape = space.shape or ()
    is_table = space.dtype != np.uint8 and math.prod(shape) <= MOST_FEATURES_IN_A_TABLE
    pairs = {at: shape[at : at + 2] for at in range(len(shape) - 1)}
    wide = [at for at, sides in pairs.items() if min(sides) >= SMALLEST_SIDE]
    if is_table or not wide or not isinstance(space, spaces.Box | spaces.MultiBinary):
        return None
    return max(wide, key=lambda at: (pairs[at][0] == pairs[at][1], min(pairs[at])))


def _choices(space: Any) -> tuple[tuple[int, int], ...]:
    if isinstance(space, spaces.Discrete):
        return ((int(space.start), int(space.n)),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True))
    is_bits = isinstance(space, spaces.MultiBinary) and _rows_axis(space) is None
    return ((0, 2),) * math.prod(space.shape) if is_bits else ()


def _names(part: Part) -> list[str]:
    stem = " ".join(map(str, part.path)) or ("feature" if part.shape else "state")
    if math.prod(part.shape) == 1:
        return [stem]
    return [f"{stem} {','.join(map(str, index))}" for index in np.ndindex(part.shape)]
