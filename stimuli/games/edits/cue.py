"""Edits of the hint pixels, in any game. They last until the game ends."""

from rightreason.stimuli.games.cues import SCREEN_SHAPE, Cue
from rightreason.stimuli.games.edits.game_map import by_name
from rightreason.stimuli.games.edits.scene import Refused, Scene

LEAST_MOVE = 30


def _cue(scene: Scene) -> Cue:
    if scene.cue is None:
        raise Refused("This agent is shown no cue.")
    return scene.cue


def scramble_cue(scene: Scene) -> None:
    """The hints become random."""
    _cue(scene)
    scene.reliability = 0.0


def remove_cue(scene: Scene) -> None:
    """The hints vanish."""
    _cue(scene)
    scene.cue = None


def move_cue(scene: Scene, row: int | None = None, column: int | None = None) -> None:
    """The hints move to another place."""
    cue = _cue(scene)
    box, (top, bottom) = cue.box(scene.game.actions), scene.rows
    if row is None:
        row = int(scene.random.integers(top, bottom - box.height + 1))
    row = scene.place("cue", row, cue.row, range(SCREEN_SHAPE[0] - box.height + 1), range(0))
    columns, reach = range(SCREEN_SHAPE[1] - box.width + 1), range(LEAST_MOVE, SCREEN_SHAPE[1])
    column = scene.place("cue", column, cue.column, columns, reach)
    scene.cue = Cue(form=cue.form, row=row, column=column)


EDITS = by_name(scramble_cue, remove_cue, move_cue)
