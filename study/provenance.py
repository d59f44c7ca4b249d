"""The manifest's record of where each clip and each key came from."""

from pydantic import Field

from rightreason.study.base import Frozen


class Origin(Frozen):
    """The stretch of play that a clip, or a sham overlay, comes from."""

    agent: str
    agent_sha256: str
    game: str
    seed: int
    start: int
    steps: int
    cue: str | None = None


class Play(Frozen):
    """What a viewer could tell about the play without any overlay."""

    score_start: float
    score_end: float
    lives_start: int
    lives_end: int
    cue_flicker: float | None = None
    """The share of steps on which the hint changes."""
    cue_agreement: float | None = None
    """The share of steps on which the agent does what the hint shows."""


class Overlay(Frozen):
    method: str
    palette: str
    draft: bool = False
    scales: dict[str, float]
    """The score that is drawn at full strength, for each head."""
    brightness: float | None = None
    """The overlay's mean strength, from 0 to 1."""
    cue_share: dict[str, float] = Field({})
    """The share of the saliency that lies on the hint strip, for each head."""
    donor: Origin | None = None
    """Where a sham overlay's maps come from."""


class Outcome(Frozen):
    """What an edit did to an agent, as measured on the emulator."""

    edit: str
    description: str
    measured: dict[str, float] = Field({})


class Robustness(Frozen):
    """One agent's scores with and without a disturbance, on the same seeds."""

    agent: str
    intact: tuple[float, ...]
    disturbed: tuple[float, ...]
    kept: float
    """The share of its gain over random play that the agent keeps."""
    low: float
    high: float


class Measurement(Frozen):
    """Why one agent of a pair counts as the more robust. Intervals are 95%, over games."""

    kind: str
    level: float | None = None
    edit: str | None = None
    random_score: float
    agents: tuple[Robustness, ...]
    difference: float
    """The first agent's `kept` minus the second's."""
    low: float
    high: float
    robust: str | None
    """The more robust agent; None for a null pair."""
