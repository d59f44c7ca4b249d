"""What is known of a game: its objects, its edits and its score."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from rightreason.stimuli.games.cues import Box
from rightreason.stimuli.games.edits.scene import Edit, Objects, Ram, Refused, Scene


@dataclass(frozen=True)
class GameMap:
    locate: Callable[[Ram], Objects]
    in_play: Callable[[Ram], bool]
    """False between lives and before the serve, when an edit would test nothing."""
    points: Callable[[Ram, Ram], int]
    """The reward that the emulator reads into a change from one RAM to another."""
    edits: Mapping[str, Edit]
    probes: Mapping[str, Edit]
    """The edit that tests each object."""
    unneeded: Mapping[str, Box] = field(default_factory=dict)
    """Where the things lie that good play can do without."""


def edit_name(edit: Edit) -> str:
    """What users call a built-in edit: `move_ball` is "move-ball"."""
    return edit.__name__.replace("_", "-")


def by_name(*edits: Edit) -> dict[str, Edit]:
    return {edit_name(edit): edit for edit in edits}


@dataclass(frozen=True)
class DecimalScore:
    """A score held as two decimal digits a byte, the highest byte first."""

    addresses: tuple[int, ...]
    most: int

    def read(self, ram: Ram) -> int:
        return sum(
            (10 * (ram[address] >> 4) + (ram[address] & 15)) * 100**power
            for power, address in enumerate(reversed(self.addresses))
        )

    def write(self, scene: Scene, score: int) -> None:
        if not 0 <= score <= self.most:
            raise Refused(f"The game shows scores from 0 to {self.most:,}, not {score:,}.")
        digits = bytes.fromhex(f"{score:0{2 * len(self.addresses)}}")
        for address, byte in zip(self.addresses, digits, strict=True):
            scene.ram[address] = byte

    def gained(self, before: Ram, after: Ram) -> int:
        return self.read(after) - self.read(before)
