"""What `train` was asked for."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.games.cues import Cue
from rightreason.study.progress import Progress


class Request(NamedTuple):
    """The arguments of `train`, which describes them."""

    game: str
    out: Path
    algorithm: str
    steps: int
    seed: int
    network: str | None
    name: str | None
    teacher: str | Path | Agent | None
    cue: Cue | None
    reliability: float | None
    advice: str | None
    priorities: Mapping[str, float] | str | None
    start_from: str | Path | None
    learning_rate: float | None
    filters: str | None
    augment: bool
    shortcut: str | None
    overlooks: str | None
    bfloat16: bool
    snapshots: int
    episodes: int
    device: str
    progress: Progress
