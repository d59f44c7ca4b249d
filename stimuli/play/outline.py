"""A still that shows what an edit does."""

from collections.abc import Iterator

import cv2
import numpy as np

from rightreason.stimuli.games.atari.emulator import NOOP
from rightreason.stimuli.games.edits.scene import Edit
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.branches import branch
from rightreason.stimuli.play.episode import Episode

OUTLINE = (255, 255, 255)


def show_edit(episode: Episode, edit: Edit, seed: int, frames: int) -> Iterator[Screen]:
    """Emulator frames in which time stands still: the screen, then the edit with its outline.

    Nothing that the agent does after the edit is shown.
    """
    twins = episode.fork(), branch(episode, edit, seed)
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
