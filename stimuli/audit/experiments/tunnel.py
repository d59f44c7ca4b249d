"""Atrey et al. 2020, Breakout: when a tunnel through the wall moves, does saliency follow it?"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from rightreason.stimuli.audit.experiments.common import Row, Subject, Tables, share_near
from rightreason.stimuli.games.edits import breakout
from rightreason.stimuli.games.edits.breakout import BRICK_WIDTH, COLUMNS
from rightreason.stimuli.games.edits.scene import Refused, Scene
from rightreason.stimuli.play.branches import branch, shadow, wait_for
from rightreason.stimuli.play.episode import Episode

SETTLE = 5
"""Decisions before saliency is read: enough to refill a stack of four frames."""
APART = 3
"""Columns between two places whose neighbourhoods do not overlap."""
MIDDLE_ROWS = range(115, 150)


def _dig(scene: Scene, column: int) -> None:
    flying = breakout.ball(scene.ram)
    if flying is None or flying.top not in MIDDLE_ROWS:
        raise Refused("The ball would reach the wall or the paddle before saliency is read.")
    if breakout.bricks(scene.ram)[:, column].any():
        breakout.open_tunnel(scene, column)


def tunnel(subject: Subject) -> Tables:
    """Weak agents dig no tunnel, so every agent is given one."""
    random = np.random.default_rng(subject.seed)
    column = int(random.choice([c for c in range(COLUMNS) if abs(COLUMNS - 1 - 2 * c) >= APART]))
    try:
        dug = wait_for(next(subject.moments(1)), partial(_dig, column=column))
    except (Refused, StopIteration):
        return {}
    plain = list(dug.fork().play(SETTLE))
    before = {method: subject.placed(method, plain[-1]) for method in subject.methods}
    rows: list[Row] = []
    for name, shift, moved_to, edited in _moved(dug, column, random):
        repeated = list(shadow(edited, plain))
        box = breakout.column_box(moved_to)
        rows += [
            {
                "edit": name,
                "shift": shift,
                "apart": abs(moved_to - column) >= APART,
                "method": method,
                "unmoved": share_near(unedited, breakout.column_box(column), BRICK_WIDTH),
                "before": share_near(unedited, box, BRICK_WIDTH),
                "after": share_near(subject.placed(method, repeated[-1]), box, BRICK_WIDTH),
                "action_change": subject.action_change(plain, repeated),
            }
            for method, unedited in before.items()
        ]
    return subject.tables(tunnel=rows)


def _moved(
    dug: Episode, column: int, random: np.random.Generator
) -> Iterator[tuple[str, int, int, Episode]]:
    """Each edit's name and shift, the tunnel's new column, and the edited branch."""
    for shift in range(1, COLUMNS):
        with suppress(Refused):
            twin = branch(dug, partial(breakout.shift_wall, columns=shift))
            yield "shift-wall", shift, (column + shift) % COLUMNS, twin
    with suppress(Refused):
        yield "mirror-all", 0, COLUMNS - 1 - column, branch(dug, breakout.mirror_all)
    far = [sign * shift for shift in range(APART, COLUMNS - APART + 1) for sign in (1, -1)]
    for shift in random.permutation(far).tolist():
        with suppress(Refused):
            twin = branch(dug, partial(breakout.shift_all, columns=shift))
            yield "shift-all", shift, (column + shift) % COLUMNS, twin
            return
