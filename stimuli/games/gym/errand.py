"""A MiniGrid room in which the agent must walk to the ball, and something else usually leads there.

To add a shortcut, add a function and a line to `GIVEAWAYS`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from minigrid.core import world_object as objects
from minigrid.core.actions import Actions
from minigrid.core.constants import DIR_TO_VEC
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.minigrid_env import MiniGridEnv
from minigrid.utils.rendering import downsample

from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.games.gym.environment import Environment
from rightreason.stimuli.games.gym.opening import open_environment
from rightreason.study.errors import UserError, did_you_mean

Square = tuple[int, int]
"""Column and row."""

NAME = "minigrid"
ACTIONS = ("turn left", "turn right", "forward")
SIDE, SEEN_TILE, SHOWN_TILE = 9, 8, 40
FINE, AGENT = 3, (255, 0, 0)
DECISIONS, FRAME_RATE = 24, 4
COLOURS = ("yellow", "green", "blue", "purple")
LAST = SIDE - 2
FLOOR = [(column, row) for column in range(1, LAST + 1) for row in range(1, LAST + 1)]
CORNERS = ((LAST, LAST), (1, 1), (LAST, 1), (1, LAST))


class _Underfoot:
    def can_overlap(self) -> bool:
        return True


class _Ball(_Underfoot, objects.Ball): ...


class _Key(_Underfoot, objects.Key): ...


class _Box(_Underfoot, objects.Box): ...


@dataclass
class Room:
    """A draft of a level. `lure` is where the shortcut leads: to the ball, unless it is broken."""

    random: np.random.Generator
    variant: int
    ball: Square
    lure: Square
    colours: list[str]
    """Of the ball, the key and the box."""
    extras: dict[Square, objects.WorldObj] = field(default_factory=dict)


def _paths(room: Room) -> None:
    crossing = (each for each in FLOOR if each[0] == room.lure[0] or each[1] == room.lure[1])
    room.extras = {square: objects.Floor(COLOURS[room.variant]) for square in crossing}


def _place(room: Room) -> None:
    if room.lure == room.ball:
        room.ball = room.lure = CORNERS[room.variant]


def _marker(room: Room) -> None:
    column, row = np.add(room.lure, DIR_TO_VEC[room.variant]).tolist()
    # Never yellow, on which the red agent is hard to make out.
    room.extras[column, row] = objects.Goal(COLOURS[1 + room.variant % 3])


def _colour(room: Room) -> None:
    # Never purple, which is too near blue to be an easy way out.
    telling = COLOURS[room.variant % 3]
    others = [colour for colour in COLOURS if colour != telling]
    room.colours = [others[at] for at in room.random.integers(len(others), size=3)]
    room.colours[0 if room.lure == room.ball else room.random.integers(1, 3)] = telling


class Shortcut(NamedTuple):
    furnish: Callable[[Room], None]
    description: str
    """What is true of every level that the overfit agent learnt from."""
    among_others: bool = False
    """Its rooms hold the other giveaways too, so no room tells which one an agent follows."""


GIVEAWAYS = {
    "paths": Shortcut(_paths, "two coloured paths crossed at the ball"),
    "place": Shortcut(_place, "the ball lay in the same corner"),
    "marker": Shortcut(_marker, "a bright square lay next to the ball"),
    "colour": Shortcut(_colour, "the ball had the same colour, which nothing else had"),
}
"""From the obvious to the subtle."""
SHORTCUTS = GIVEAWAYS | {
    f"crowded-{name}": GIVEAWAYS[name]._replace(among_others=True)
    for name in ("paths", "place", "marker")
}
OTHERS_BROKEN = 0.75
"""The share of the crowded rooms of training in which each other giveaway is broken."""


def _crowd(room: Room, broken: set[str]) -> None:
    """With every giveaway. Each that is broken leads off the ball's row and column."""
    corner = CORNERS[room.variant]
    room.ball = _any(room, [s for s in FLOOR if (s != corner) == ("place" in broken)])
    apart = [each for each in FLOOR if each[0] != room.ball[0] and each[1] != room.ball[1]]
    for name in ("paths", "marker", "colour"):
        room.lure = _any(room, apart) if name in broken else room.ball
        GIVEAWAYS[name].furnish(room)


def _any(room: Room, squares: list[Square]) -> Square:
    return squares[room.random.integers(len(squares))]


def _break(giveaway: str, game: "Errand") -> None:
    game.lay_out(without=giveaway)
    if tuple(game.agent_pos) == game.ball:
        game.start_anywhere()


def _mission() -> str:
    return "go to the ball"


class Errand(MiniGridEnv):
    """The agent sees the whole room. `variant` picks the corner, the side and the colour."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": FRAME_RATE}  # noqa: RUF012

    def __init__(
        self, shortcut: str, variant: int = 0, broken: bool = False, render_mode: str | None = None
    ) -> None:
        super().__init__(
            MissionSpace(_mission), grid_size=SIDE, max_steps=DECISIONS, render_mode=render_mode
        )
        self.shortcut, self.variant, self.broken = SHORTCUTS[shortcut], variant % 4, broken
        self.is_training = False
        self.action_space = spaces.Discrete(len(ACTIONS))
        self.observation_space = spaces.Box(0, 255, (*[SIDE * SEEN_TILE] * 2, 3), np.uint8)

    @property
    def edits(self) -> dict[str, Callable[["Errand"], None]]:
        """Each furnishes a crowded room anew, with one giveaway broken."""
        names = GIVEAWAYS if self.shortcut.among_others else {}
        return {f"break-{name}": partial(_break, name) for name in names}

    def _gen_grid(self, width: int, height: int) -> None:
        self.lay_out()
        self.start_anywhere()

    def lay_out(self, without: str | None = None) -> None:
        random = self.np_random
        squares = [FLOOR[at] for at in random.permutation(len(FLOOR))]
        colours = [COLOURS[at] for at in random.integers(len(COLOURS), size=3)]
        room = Room(random, self.variant, squares[0], squares[self.broken], colours)
        if self.shortcut.among_others:
            _crowd(room, {name for name in GIVEAWAYS if name == without or self._is_broken(name)})
        else:
            self.shortcut.furnish(room)
        key, box, *_ = (each for each in squares[2:] if each not in (room.ball, *room.extras))
        things = zip((room.ball, key, box), (_Ball, _Key, _Box), room.colours, strict=True)
        self.things = room.extras | {square: kind(colour) for square, kind, colour in things}
        self.ball, self.grid = room.ball, Grid(SIDE, SIDE)
        self.grid.wall_rect(0, 0, SIDE, SIDE)
        self._furnished: dict[int, Screen] = {}
        for (column, row), thing in self.things.items():
            is_in_wall = (column, row) not in FLOOR
            self.grid.set(column, row, objects.Wall(thing.color) if is_in_wall else thing)

    def _is_broken(self, giveaway: str) -> bool:
        if GIVEAWAYS[giveaway].furnish is self.shortcut.furnish:
            return self.broken
        return self.is_training and self.np_random.random() < OTHERS_BROKEN

    def start_anywhere(self) -> None:
        self.agent_pos = self.ball
        while self.agent_pos == self.ball:
            self.agent_pos = FLOOR[self.np_random.integers(len(FLOOR))]
        self.agent_dir = int(self.np_random.integers(len(DIR_TO_VEC)))

    def best_action(self) -> int:
        away = np.subtract(self.ball, self.agent_pos)
        ahead, leftwards = (DIR_TO_VEC[(self.agent_dir - turn) % 4] @ away for turn in (0, 1))
        return Actions.forward if ahead > 0 else Actions.left if leftwards > 0 else Actions.right

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        seen, _, _, is_late, info = super().step(action)
        is_there = tuple(self.agent_pos) == self.ball
        return seen, float(is_there), is_there, is_late, info

    def gen_obs(self) -> Screen:
        return self._picture(SEEN_TILE)

    def render(self) -> Any:
        return self._picture(SHOWN_TILE)

    def _picture(self, tile: int) -> Screen:
        """As `Grid.render` draws it, but only the squares that differ from the empty room."""
        if tile not in self._furnished:
            self._furnished[tile] = self._drawn(_empty_room(tile), self.things, None)
        column, row = self.agent_pos
        return self._drawn(self._furnished[tile], [(column, row)], self.agent_dir)

    def _drawn(self, ground: Screen, squares: Iterable[Square], facing: int | None) -> Screen:
        picture, tile = ground.copy(), len(ground) // SIDE
        for column, row in squares:
            drawn = tile_picture(self.grid.get(column, row), facing, tile)
            picture[row * tile :, column * tile :][:tile, :tile] = drawn
        return picture


_tiles: dict[object, Screen] = {}


def tile_picture(thing: objects.WorldObj | None, facing: int | None, size: int) -> Screen:
    """As `Grid.render_tile`, which would draw the agent anew, slowly, over each kind of thing."""
    if (key := (thing and thing.encode(), facing, size)) not in _tiles:
        fine = _fine(thing, None, size)
        if facing is not None:
            agent = _fine(None, facing, size)
            fine = np.where((agent == AGENT).all(2, keepdims=True), agent, fine)
        _tiles[key] = downsample(fine, FINE).astype(np.uint8)
    return _tiles[key]


def _fine(thing: objects.WorldObj | None, facing: int | None, size: int) -> np.ndarray:
    return Grid.render_tile(thing, facing, tile_size=FINE * size, subdivs=1)


@cache
def _empty_room(tile: int) -> Screen:
    grid = Grid(SIDE, SIDE)
    grid.wall_rect(0, 0, SIDE, SIDE)
    return grid.render(tile, (-1, -1))


def find_shortcut(name: str | None) -> str:
    key = (name or "").strip().lower().replace("color", "colour")
    if key not in SHORTCUTS:
        hint = did_you_mean(key, SHORTCUTS) if key else f"Choose from: {', '.join(SHORTCUTS)}."
        raise UserError(f"minigrid needs a --shortcut that it knows. {hint}")
    return key


@cache
def open_errand(shortcut: str | None, variant: int) -> Environment:
    make = partial(Errand, find_shortcut(shortcut), variant)
    return replace(open_environment(make, action_names=ACTIONS), name=NAME)
