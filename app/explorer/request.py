"""The settings of one scene."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SceneRequest:
    agents: tuple[str, ...]
    """Bundled names or folders, as the study file should give them."""
    seed: int
    start: int
    steps: int
    method: str
    snapshots: bool
