"""A researcher's own saliency: a function, a function in a file, or arrays made elsewhere."""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rightreason.stimuli.explanations.saliency.method import HEADS, Map, OwnFunction, Scores
from rightreason.stimuli.own_code import ErrorContext
from rightreason.study.errors import UserError

if TYPE_CHECKING:
    from rightreason.stimuli.agents.agent import Agent
    from rightreason.stimuli.play.episode import Step

MAX_MAP_SIDE = 512
MAX_ARRAY_BYTES = 2**30


@dataclass(frozen=True)
class CheckedMethod:
    """Holds a user's function to what the built-in methods promise."""

    function: OwnFunction
    name: str

    def __call__(self, agent: "Agent", step: "Step") -> Scores:
        with self._errors:
            result = self.function(agent, step)
        maps = result if isinstance(result, Mapping) else {"actor": result}
        if not maps or not set(maps) <= set(HEADS):
            raise self._errors.error(
                f"gave maps named {list(maps)}. Name them 'actor' and 'critic'."
            )
        return {head: self._checked(agent, maps[head]) for head in HEADS if head in maps}

    @cached_property
    def _errors(self) -> ErrorContext:
        advice = "It is called as function(agent, step)."
        return ErrorContext.of(f"the method {self.name}", self.function, advice)

    def _checked(self, agent: "Agent", scores: Any) -> Map:
        if hasattr(scores, "detach"):
            scores = scores.detach().float().cpu().numpy()
        try:
            scores = np.array(scores, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise self._errors.error("must give an array of numbers.") from error
        if not np.isfinite(scores).all():
            raise self._errors.error("gave an infinite or NaN score. Scores must be finite.")
        layout = agent.environment.layout if agent.environment else None
        if layout and scores.shape == layout.shape:
            totals = np.bincount(layout.places, scores.ravel()) / np.bincount(layout.places)
            return totals.astype(np.float32).reshape(layout.map_shape)
        if layout and len(layout.map_shape) == 1:
            fits, wanted = scores.shape == layout.map_shape, f"{list(layout.shape)}"
        else:
            fits = scores.ndim == 2 and scores.size > 0 and max(scores.shape) <= MAX_MAP_SIDE
            wanted = f"[rows, columns], each at most {MAX_MAP_SIDE}"
        if not fits:
            shape = list(scores.shape)
            raise self._errors.error(f"gave the shape {shape} for one decision. Give {wanted}.")
        return scores


class Precomputed:
    """Arrays `actor`, `critic` or both, [decisions, rows, columns], from the game's start.

    `path` is one .npz file, or a folder with an AGENT-SEED.npz for each game.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: Path | None = None
        self._arrays: dict[str, np.ndarray] = {}

    def file_for(self, agent: str, seed: int) -> Path:
        return self.path / f"{agent}-{seed}.npz" if self.path.is_dir() else self.path

    def __call__(self, agent: "Agent", step: "Step") -> Scores:
        file = self.file_for(agent.card.name, step.seed)
        if file != self._file:
            self._file, self._arrays = file, _read_arrays(file, step.seed)
        length = min(map(len, self._arrays.values()))
        if step.index >= length:
            raise UserError(
                f"{file} holds {length} decisions, and decision {step.index + 1} is needed. "
                "Compute scores for more of the game, from its start."
            )
        return {head: scores[step.index] for head, scores in self._arrays.items()}


def _read_arrays(file: Path, seed: int) -> dict[str, np.ndarray]:
    mend = "Save it with numpy.savez(file, actor=..., critic=...), each [decisions, rows, columns]."
    if not file.is_file():
        raise UserError(f"{file} is missing. {mend}")
    try:
        with zipfile.ZipFile(file) as listing, np.load(file) as archive:
            names = {name.lower(): name for name in archive}
            wanted = [names[name] for name in (*HEADS, "seed") if name in names]
            size = sum(listing.getinfo(f"{name}.npy").file_size for name in wanted)
            if size > MAX_ARRAY_BYTES:
                raise UserError(f"{file} unpacks to over 1 GiB. Keep fewer decisions in it.")
            arrays = {name.lower(): archive[name] for name in wanted}
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, MemoryError) as error:
        raise UserError(f"{file} is not a .npz file of numbers ({error}). {mend}") from error
    made_for = arrays.pop("seed", seed)
    if not np.array_equal(made_for, seed):
        raise UserError(f"{file} was made for the seed {made_for}, not {seed}. Use that seed.")
    if not arrays or any(scores.ndim < 2 for scores in arrays.values()):
        raise UserError(
            f"{file} has no 'actor' or 'critic' array with a map for each decision. {mend}"
        )
    return arrays
