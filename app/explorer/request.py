"""What the page asks for."""

from dataclasses import dataclass

from rightreason.study.spec.stimuli import View


@dataclass(frozen=True)
class SceneRequest:
    """A stretch of play, to step through."""

    agents: tuple[str, ...]
    """As the study file should give them."""
    seed: int
    start: int
    steps: int
    method: str
    snapshots: bool


@dataclass(frozen=True)
class PreviewRequest:
    """A trial's clips in one view."""

    agents: tuple[str, ...]
    seed: int
    start: int
    seconds: float
    view: View
