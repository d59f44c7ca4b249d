"""Teachers that read the console's RAM instead of its screen."""

from collections.abc import Callable, Sequence

from rightreason.stimuli.games.edits import pong

Script = Callable[[Sequence[int], Sequence[int]], int]
"""An action, from the RAM now and the RAM one decision ago."""

NOOP, FIRE, RIGHT, LEFT = range(4)

# Tuned for a decision every three frames.
BALL_LEAD = 2
PADDLE_LEAD = 0.5
TOLERANCE = 7


def follow_breakout_ball(ram: Sequence[int], before: Sequence[int]) -> int:
    """Keep the paddle under where the ball is about to be, and serve when there is none."""
    ball_x, ball_y, paddle_x = 99, 101, 72
    if ram[ball_y] == 0:
        return FIRE
    ball_speed = ram[ball_x] - before[ball_x] if before[ball_y] else 0
    aim = ram[ball_x] - 48 + BALL_LEAD * ball_speed
    # The paddle glides on after the joystick is released.
    paddle_centre = ram[paddle_x] - 39 + PADDLE_LEAD * (ram[paddle_x] - before[paddle_x])
    if abs(aim - paddle_centre) <= TOLERANCE:
        return NOOP
    return RIGHT if aim > paddle_centre else LEFT


def pass_enduro_cars(ram: Sequence[int], before: Sequence[int]) -> int:
    """Hold the throttle, and steer away from the nearest car, or else to the road's middle."""
    nearest_cars, offset_leftwards = slice(27, 30), 46
    on_the_right, in_an_outer_lane = 0x01, 0x10
    fire_right, fire_left = 7, 8
    aim = 0
    if car := next(filter(None, ram[nearest_cars]), None):
        aim = (5 if car & in_an_outer_lane else 14) * (1 if car & on_the_right else -1)
    offset = int.from_bytes([ram[offset_leftwards]], signed=True)
    if abs(offset - aim) < 3:
        return FIRE
    return fire_right if offset > aim else fire_left


def follow_pong_ball(ram: Sequence[int], before: Sequence[int]) -> int:
    """Meet the ball with the paddle's middle, and never look at the opponent."""
    up, down, middle = RIGHT, LEFT, 115
    ball, paddle = ram[pong.BALL_Y], ram[pong.PADDLE_Y[0]]
    ball_speed = ball - before[pong.BALL_Y] if before[pong.BALL_Y] else 0
    aim = min(max(ball - 12 + 3 * ball_speed, 42), 186) if ball else middle
    paddle_centre = paddle - 5 + paddle - before[pong.PADDLE_Y[0]]
    if abs(aim - paddle_centre) <= TOLERANCE:
        return NOOP
    return down if aim > paddle_centre else up


SCRIPTS: dict[str, Script] = {
    "breakout": follow_breakout_ball,
    "enduro": pass_enduro_cars,
    "pong": follow_pong_ball,
}
