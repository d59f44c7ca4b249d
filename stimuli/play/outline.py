"""A still that shows what an edit does."""

from collections.abc import Iterator
from itertools import repeat

import cv2
import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.games.atari.emulator import NOOP
from rightreason.stimuli.games.edits.scene import Edit
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.branches import branch
from rightreason.stimuli.play.episode import Episode

OUTLINE, EDGE = (255, 255, 255), (0, 0, 0)
MARGINS_ACROSS = 40


def boxed(screen: Screen, changed: NDArray[np.bool_]) -> Screen:
    """A copy with a box round each group of changed pixels, which keeps well clear of them."""
    margin = max(screen.shape[1] // MARGINS_ACROSS, 4)
    near = cv2.dilate(changed.astype(np.uint8), np.ones((2 * margin + 1,) * 2))
    marked = screen.copy()
    # Light within dark shows on any ground.
    for colour, thickness in ((EDGE, margin // 2), (OUTLINE, margin // 3)):
        for left, top, width, height, _ in cv2.connectedComponentsWithStats(near)[2][1:].tolist():
            cv2.rectangle(marked, (left, top, width, height), colour, thickness)
    marked[changed] = screen[changed]
    return marked


def show_edit(episode: Episode, edit: Edit, seed: int, frames: int) -> Iterator[Screen]:
    """The game's frames while time stands still: the screen, then the edit with its outline.

    Nothing that the agent does after the edit is shown.
    """
    twins = episode.fork(), branch(episode, edit, seed)
    if episode.agent.environment:
        before, after = (twin.simulator.render() for twin in twins)
        yield from repeat(before, frames // 4)
        yield from repeat(boxed(after, (before != after).any(axis=2)), frames - frames // 4)
        return
    for twin in twins:
        # Digits and flickering sprites need more than one frame to show.
        twin.atari.emulator.advance(NOOP, 3)
    usual, edited = (twin.hinted for twin in twins)
    game, hint = episode.atari.game, episode.hinted.hint or 0
    before, after = (twin.simulator.render() for twin in twins)
    changed = (before != after).any(axis=2)
    for hinted in (usual, edited):
        if edited.cue_edited and hinted.cue is not None:
            changed |= hinted.cue.region(game.actions, shape=game.shape)
    inner, outer = (cv2.dilate(changed.astype(np.uint8), np.ones((n, n))) for n in (7, 9))
    after[outer > inner] = OUTLINE
    random = np.random.default_rng(seed)
    for frame in range(frames):
        screen, hinted = (before, usual) if frame < frames // 4 else (after, edited)
        if hinted.reliability < usual.reliability and frame % 6 == 0:
            hint = int(random.integers(game.actions))
        shown = screen.copy()
        if hinted.cue is not None:
            hinted.cue.draw(shown, hint, game.actions)
        yield shown
