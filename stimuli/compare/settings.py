"""What a comparison measures, and how much of it."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from rightreason.stimuli.settings import Settings
from rightreason.study.errors import UserError, did_you_mean

PARTS = (
    "rollouts",
    "observation-noise",
    "weight-noise",
    "filters",
    "distinctiveness",
    "embeddings",
    "patches",
    "synthesis",
    "videos",
    "curves",
)
Levels = Annotated[
    tuple[Annotated[float, Field(ge=0, le=10)], ...],
    Field(max_length=20, description="takes at most 20 levels, each from 0 to 10"),
]


class CompareSettings(Settings):
    parts: tuple[str, ...] = PARTS
    episodes: int = Field(10, ge=1, le=200)
    steps: int = Field(400, ge=1, le=5_000)
    max_steps: int = Field(500, ge=1, le=108_000)
    observation_noise: Levels = (0.01, 0.02, 0.05, 0.1)
    weight_noise: Levels = (0.05, 0.1, 0.2, 0.4)
    seed: int = Field(0, ge=0, le=2**31 - 1)

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.episodes)

    def levels(self, part: str) -> list[float]:
        """The levels of one kind of noise, from 0 up."""
        chosen = self.observation_noise if part == "observation-noise" else self.weight_noise
        return sorted({0.0, *map(float, chosen)})


def parse_parts(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """In the report's order. "noise" means both kinds, and None means every part."""
    if names is None:
        return PARTS
    words = _words((names if isinstance(names, str) else ",".join(names)).lower().replace("_", "-"))
    for word in words:
        if word not in (*PARTS, "noise"):
            raise UserError(f"'{word}' is not a part of a comparison. {did_you_mean(word, PARTS)}")
    if not words:
        raise UserError(f"Name at least one part: {', '.join(PARTS)}.")
    return tuple(part for part in PARTS if part in words or part.partition("-")[2] in words)


def parse_levels(option: str, text: str) -> tuple[float, ...]:
    example = f"{option} takes numbers with decimal points, such as 0.05,0.1. It got '{text}'."
    # Split at its comma, "0,1" would be two levels, one of them ten times what was meant.
    if re.search(r"(?<![\d.])0,\d+(?![\d.])", text):
        raise UserError(example)
    try:
        return tuple(float(word) for word in _words(text))
    except ValueError:
        raise UserError(example) from None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)
