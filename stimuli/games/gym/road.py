"""A car dodges rows of obstacles, and a signal by the road may tell the right move."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from rightreason.stimuli.games.edits.scene import Refused
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.games.gym.environment import Environment
from rightreason.stimuli.games.gym.opening import open_environment
from rightreason.stimuli.games.gym.road_pictures import (
    OBSTACLES,
    SHOWN,
    SIDE,
    SIGNALS,
    TILE,
    VERGE,
    Thing,
    picture,
)

NAME, SHORTCUT = "road", "signal"
MOVES = ("left", "straight", "right")
LANES = (0, 2, 4)
"""Places across the road. A move takes the car half a lane."""
DECISIONS, FRAME_RATE = 180, 6
SPACING, BESIDE, HORIZON = 10, 4, 13
"""In decisions: from row to row, that a row stays beside the car, and that it is seen coming."""
SPEED, CAR_TOP, BUMPER = 2, 26, 22
"""In the agent's pixels. An obstacle whose top is at `BUMPER` touches the car."""
COMMON = ("cone", "barrier")
RARE = tuple(kind for kind in OBSTACLES if kind not in COMMON)
KINDS = (*COMMON * 9, *RARE)
"""Each entry is as likely as any other."""
PLACES = ((3, 2), (13, 28), (23, 2), (3, 28), (13, 2), (23, 28))
"""The signal's top and left."""


@dataclass
class Row:
    ahead: int
    """Decisions until it reaches the car."""
    gap: int
    """The lane to which the signal leads. An edit of the obstacles leaves it as it was."""
    obstacles: dict[int, str]

    @property
    def top(self) -> int:
        return BUMPER - SPEED * self.ahead


def left_edge(place: int) -> int:
    return VERGE + place * TILE // 2


def _towards(lanes: list[int], car: int) -> int:
    nearest = min(lanes or [car], key=lambda lane: abs(lane - car))
    return 1 + (nearest > car) - (nearest < car)


def _signal_place(road: "Road") -> tuple[int, int]:
    if road.place is None:
        raise Refused("This road has no signal.")
    return road.place


def scramble_signal(road: "Road") -> None:
    """The signal becomes random."""
    _signal_place(road)
    road.shown, road.broken = (road.signal + 1) % len(MOVES), True


def move_signal(road: "Road") -> None:
    """The signal moves to the other side of the road."""
    top, left = _signal_place(road)
    road.place = top, SIDE - TILE - left


def remove_signal(road: "Road") -> None:
    """The signal vanishes."""
    _signal_place(road)
    road.place = None


def _jam_signal(move: int, road: "Road") -> None:
    """The signal sticks at one move."""
    _signal_place(road)
    road.shown, road.broken = move, False


def fade_obstacles(road: "Road") -> None:
    """All obstacles become very faint."""
    road.is_faded = True


def _move_obstacle(lane: int, road: "Road") -> None:
    """One obstacle of the next row moves into the gap, and the signal does not know."""
    row = next(row for row in road.rows if row.ahead > 0)
    if lane not in row.obstacles or row.gap in row.obstacles:
        raise Refused("No obstacle can move from that lane into the gap.")
    row.obstacles[row.gap] = row.obstacles.pop(lane)


class Road(gymnasium.Env[Screen, Any]):
    """Each row that is passed earns a point, and a crash ends the game.

    `variant` picks the signal's form and place, and None leaves it out. A `broken` one is random.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": FRAME_RATE}  # noqa: RUF012
    edits: ClassVar[dict[str, Callable[["Road"], None]]] = {
        "scramble-signal": scramble_signal,
        "move-signal": move_signal,
        "remove-signal": remove_signal,
        "fade-obstacles": fade_obstacles,
        **{f"signal-{name}": partial(_jam_signal, move) for move, name in enumerate(MOVES)},
        **{
            f"move-{name}-obstacle": partial(_move_obstacle, lane)
            for lane, name in zip(LANES, ("left", "middle", "right"), strict=True)
        },
    }

    def __init__(
        self, variant: int | None = None, broken: bool = False, render_mode: str | None = None
    ) -> None:
        self.render_mode, self.variant, self.starts_broken = render_mode, variant, broken
        self.form = list(SIGNALS)[((variant or 0) + (variant or 0) // len(PLACES)) % len(SIGNALS)]
        self.observation_space = spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)
        self.action_space = spaces.Discrete(len(MOVES))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Screen, Any]:
        super().reset(seed=seed)
        self.place = None if self.variant is None else PLACES[self.variant % len(PLACES)]
        self.broken, self.is_faded, self.has_crashed = self.starts_broken, False, False
        self.shown: int | None = None
        """What the signal shows in place of the right move."""
        self.car, self.decisions = LANES[self.np_random.integers(len(LANES))], 0
        self.rows = [self.new_row(int(self.np_random.integers(7, SPACING + 1)), self.car)]
        self._flicker()
        return self.picture(), {}

    def new_row(self, ahead: int, last_gap: int) -> Row:
        """Its gap is never in the same lane as the last."""
        side, *kinds = self.np_random.random(3)
        gap = [lane for lane in LANES if lane != last_gap][int(2 * side)]
        blocked = zip((lane for lane in LANES if lane != gap), kinds, strict=True)
        return Row(ahead, gap, {lane: KINDS[int(kind * len(KINDS))] for lane, kind in blocked})

    def _flicker(self) -> None:
        # Always drawn, so that a seed gives the same rows whether or not the signal is broken.
        noise = int(self.np_random.random() * len(MOVES))
        if self.broken:
            self.shown = noise

    @property
    def coming(self) -> list[Row]:
        """The rows that the car has yet to leave behind."""
        return [row for row in self.rows if row.ahead > -BESIDE]

    @property
    def signal(self) -> int:
        return _towards([self.coming[0].gap], self.car) if self.shown is None else self.shown

    def best_action(self, overlooked: str | None = None, row: Row | None = None) -> int:
        """Towards the nearest lane of the next row that is free, or holds an `overlooked` kind."""
        obstacles = (row or self.coming[0]).obstacles
        return _towards([at for at in LANES if obstacles.get(at) in (None, overlooked)], self.car)

    def step(self, action: int) -> tuple[Screen, float, bool, bool, dict[str, Any]]:
        self.car = min(max(self.car + int(action) - 1, LANES[0]), LANES[-1])
        self.decisions += 1
        for row in self.rows:
            row.ahead -= 1
        if (last := self.rows[-1]).ahead + SPACING <= HORIZON:
            self.rows = [*self.rows[-2:], self.new_row(last.ahead + SPACING, last.gap)]
        self._flicker()
        row = self.coming[0]
        self.has_crashed = row.ahead <= 0 and any(abs(at - self.car) < 2 for at in row.obstacles)
        has_passed = any(row.ahead == -BESIDE for row in self.rows)
        return self.picture(), float(has_passed), self.has_crashed, self.decisions >= DECISIONS, {}

    def picture(self, scale: int = 1) -> Screen:
        things = [
            Thing(kind, row.top, left_edge(lane), self.is_faded)
            for row in self.rows
            for lane, kind in row.obstacles.items()
        ]
        things.append(Thing("car", CAR_TOP, left_edge(self.car)))
        if self.has_crashed:
            things.append(Thing("crash", CAR_TOP - TILE // 2, left_edge(self.car)))
        if self.place:
            things.append(Thing(f"{self.form} {self.signal}", *self.place))
        return picture(things, SPEED * self.decisions, scale)

    def render(self) -> Any:
        return self.picture(SHOWN)


@cache
def open_road(variant: int | None) -> Environment:
    return replace(open_environment(partial(Road, variant), action_names=MOVES), name=NAME)
