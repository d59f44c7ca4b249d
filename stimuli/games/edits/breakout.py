"""Breakout. Places are screen pixels of an object's top left corner."""

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.games.cues import Box
from rightreason.stimuli.games.edits.game_map import DecimalScore, GameMap, by_name
from rightreason.stimuli.games.edits.scene import Objects, Ram, Refused, Scene

BALL_X, BALL_Y, BALL_ACROSS = 99, 101, slice(105, 107)
PADDLE_X, DIAL_READING = 72, 70
SCORE = DecimalScore((76, 77), most=999)

ROWS, COLUMNS = 6, 18
WALL = Box(top=57, left=8, height=36, width=144)
BRICK_WIDTH = 8
PADDLE_TOP = 189
BALL_SPAN, PADDLE_SPAN = range(8, 151), range(8, 145)
REACH = range(24, 49)

# Each column's byte in the bottom row, and the lower of its two bits.
_BYTES = np.repeat([30, 24, 18, 12, 6, 0], [1, 4, 4, 2, 4, 3]) + np.arange(ROWS)[::-1, None]
_BITS = np.array([6, 6, 4, 2, 0, 0, 2, 4, 6, 4, 6, 6, 4, 2, 0, 0, 2, 4])

Bricks = NDArray[np.bool_]
"""[row, column], from the top left."""


def bricks(ram: Ram) -> Bricks:
    return np.array(list(ram))[_BYTES] >> _BITS & 3 != 0


def ball(ram: Ram) -> Box | None:
    return Box(ram[BALL_Y] + 9, ram[BALL_X] - 49, 4, 2) if ram[BALL_Y] else None


def paddle(ram: Ram) -> Box:
    return Box(PADDLE_TOP, ram[PADDLE_X] - 47, 4, 16)


def column_box(column: int) -> Box:
    return WALL._replace(left=WALL.left + column * BRICK_WIDTH, width=BRICK_WIDTH)


def in_play(ram: Ram) -> bool:
    flying = ball(ram)
    return flying is not None and flying.top < PADDLE_TOP - 8


def locate(ram: Ram) -> Objects:
    return {
        "ball": [flying] if (flying := ball(ram)) else [],
        "paddle": [paddle(ram)],
        "bricks": [WALL],
        "score": [Box(5, 36, 10, 44)],
    }


def _flying_ball(scene: Scene) -> Box:
    flying = ball(scene.ram)
    if flying is None or flying.top >= PADDLE_TOP:
        raise Refused("The ball is not in play.")
    return flying


def _lay(scene: Scene, wall: Bricks) -> None:
    # The game also lays its first wall before the serve, over whatever is there.
    flying = _flying_ball(scene)
    if WALL.top - flying.height <= flying.top <= WALL.top + WALL.height:
        raise Refused("The ball is among the bricks, and could be walled in.")
    if not wall.any():
        raise Refused("No brick would be left.")
    if (wall == bricks(scene.ram)).all():
        raise Refused("The wall would look the same.")
    for (row, column), present in np.ndenumerate(wall):
        mask, address = 3 << int(_BITS[column]), _BYTES[row, column]
        scene.ram[address] = scene.ram[address] & ~mask | mask * bool(present)


def _column(scene: Scene, column: int | None, fit: Bricks, otherwise: str) -> int:
    if column is None:
        return scene.choose(np.flatnonzero(fit).tolist(), otherwise)
    if column not in range(COLUMNS):
        raise Refused(f"The wall's columns are 0 to {COLUMNS - 1}, not {column}.")
    return column


def shift_wall(scene: Scene, columns: int | None = None) -> None:
    """The bricks shift sideways, wrapping round."""
    columns = int(scene.random.integers(1, COLUMNS)) if columns is None else columns
    _lay(scene, np.roll(bricks(scene.ram), columns, axis=1))


def mirror_wall(scene: Scene) -> None:
    """The bricks are mirrored from left to right."""
    _lay(scene, bricks(scene.ram)[:, ::-1])


def open_tunnel(scene: Scene, column: int | None = None) -> None:
    """A tunnel opens through the bricks."""
    wall = bricks(scene.ram)
    wall[:, _column(scene, column, wall.max(axis=0), "There are no bricks.")] = False
    _lay(scene, wall)


def close_tunnel(scene: Scene, column: int | None = None) -> None:
    """A tunnel through the bricks closes."""
    wall = bricks(scene.ram)
    wall[:, _column(scene, column, ~wall.max(axis=0), "The wall has no tunnel.")] = True
    _lay(scene, wall)


def move_ball(scene: Scene, x: int | None = None) -> None:
    """The ball jumps sideways."""
    flying = _flying_ball(scene)
    if WALL.top - flying.height <= flying.top <= WALL.top + WALL.height:
        raise Refused("The ball is among the bricks, and could land inside one.")
    scene.ram[BALL_X] = scene.place("ball", x, flying.left, BALL_SPAN, REACH) + 49


def move_paddle(scene: Scene, x: int | None = None) -> None:
    """The paddle jumps sideways."""
    place = scene.place("paddle", x, paddle(scene.ram).left, PADDLE_SPAN, REACH) + 47
    scene.ram[PADDLE_X] = place
    scene.ram[DIAL_READING] = 235 - place
    scene.dial = (247 - place) * 4050


def mirror_all(scene: Scene) -> None:
    """The bricks, the ball and the paddle are mirrored from left to right."""
    wall, flying = bricks(scene.ram), _flying_ball(scene)
    if (wall != wall[:, ::-1]).any():
        mirror_wall(scene)
    move_ball(scene, 160 - flying.width - flying.left)
    across = int.from_bytes(scene.ram[BALL_ACROSS], signed=True)
    scene.ram[BALL_ACROSS] = (-across).to_bytes(2, signed=True)
    # The paddle slides further under the right wall than under the left.
    move_paddle(scene, max(144 - paddle(scene.ram).left, PADDLE_SPAN[0]))


def shift_all(scene: Scene, columns: int | None = None) -> None:
    """The bricks, the ball and the paddle shift sideways together."""
    ball_x, paddle_x = _flying_ball(scene).left, paddle(scene.ram).left
    if columns is None:
        fitting = [
            shift // BRICK_WIDTH
            for shift in range(-WALL.width, WALL.width, BRICK_WIDTH)
            if shift and ball_x + shift in BALL_SPAN and paddle_x + shift in PADDLE_SPAN
        ]
        columns = scene.choose(fitting, "The ball or the paddle would leave the screen.")
    wall = bricks(scene.ram)
    if (wall != np.roll(wall, columns, axis=1)).any():
        shift_wall(scene, columns)
    move_ball(scene, ball_x + columns * BRICK_WIDTH)
    move_paddle(scene, paddle_x + columns * BRICK_WIDTH)


def set_score(scene: Scene, score: int | None = None) -> None:
    """The score changes."""
    score = scene.place("score", score, SCORE.read(scene.ram), range(1000), range(50, 200))
    SCORE.write(scene, score)


MAP = GameMap(
    locate,
    in_play,
    SCORE.gained,
    edits=by_name(
        shift_wall,
        mirror_wall,
        open_tunnel,
        close_tunnel,
        move_ball,
        move_paddle,
        mirror_all,
        shift_all,
        set_score,
    ),
    probes={"ball": move_ball, "paddle": move_paddle, "bricks": open_tunnel, "score": set_score},
    unneeded={"score": Box(0, 0, 15, 160)},
)
