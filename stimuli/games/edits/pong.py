"""Pong. Places are screen pixels of an object's top left corner."""

from rightreason.stimuli.games.cues import Box
from rightreason.stimuli.games.edits.game_map import GameMap, by_name
from rightreason.stimuli.games.edits.scene import Objects, Ram, Refused, Scene

BALL_X, BALL_Y = 49, 54
PADDLE_Y, OPPONENT_Y = (51, 60), (21, 50)
OPPONENT_SCORE, SCORE = 13, 14

BALL_SPAN, PADDLE_SPAN = range(36, 189), range(34, 179)
COURT = range(20, 138)
"""The ball's columns between the two paddles."""
REACH = range(24, 49)
BETWEEN_PADDLES = Box(34, 21, 160, 118)


def ball(ram: Ram) -> Box | None:
    return Box(ram[BALL_Y] - 14, ram[BALL_X] - 49, 4, 2) if ram[BALL_Y] else None


def in_play(ram: Ram) -> bool:
    flying = ball(ram)
    return flying is not None and flying.left in COURT


def locate(ram: Ram) -> Objects:
    return {
        "ball": [flying] if (flying := ball(ram)) else [],
        "paddle": [Box(ram[PADDLE_Y[0]] - 13, 140, 16, 4)],
        "opponent": [Box(ram[OPPONENT_Y[0]] - 15, 16, 16, 4)],
        "score": [Box(1, 20, 20, 28), Box(1, 100, 20, 28)],
    }


def move_ball(scene: Scene, y: int | None = None) -> None:
    """The ball jumps up or down."""
    if not in_play(scene.ram):
        raise Refused("The ball is not between the paddles.")
    scene.ram[BALL_Y] = scene.place("ball", y, scene.ram[BALL_Y] - 14, BALL_SPAN, REACH) + 14


def move_paddle(scene: Scene, y: int | None = None) -> None:
    """The agent's paddle jumps up or down."""
    place = scene.place("paddle", y, scene.ram[PADDLE_Y[0]] - 13, PADDLE_SPAN, REACH) + 13
    for address in PADDLE_Y:
        scene.ram[address] = place
    scene.dial = (place - 6) * 4000


def move_opponent(scene: Scene, y: int | None = None) -> None:
    """The opponent's paddle jumps up or down."""
    if ball(scene.ram) is None:
        raise Refused("The ball is not in play, and the game places the opponent itself.")
    place = scene.place("opponent", y, scene.ram[OPPONENT_Y[0]] - 15, PADDLE_SPAN, REACH) + 15
    for address in OPPONENT_Y:
        scene.ram[address] = place


def set_score(scene: Scene, score: int | None = None) -> None:
    """The agent's score changes."""
    # The game ends at 21.
    scene.ram[SCORE] = scene.place("score", score, scene.ram[SCORE], range(21), range(3, 11))


def points(before: Ram, after: Ram) -> int:
    return after[SCORE] - before[SCORE] - after[OPPONENT_SCORE] + before[OPPONENT_SCORE]


MAP = GameMap(
    locate,
    in_play,
    points,
    edits=by_name(move_ball, move_paddle, move_opponent, set_score),
    probes={
        "ball": move_ball,
        "paddle": move_paddle,
        "opponent": move_opponent,
        "score": set_score,
    },
    unneeded={"opponent": Box(34, 16, 160, 4), "score": Box(0, 0, 22, 160)},
)
