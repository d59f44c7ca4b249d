"""Forking a game, editing one branch, and playing on.

An edit adds no frame to the game. The agent makes its next decision on the screen that was already
drawn, and meets the edit at the one after. So the unedited branch is simply the original game.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from rightreason.stimuli.games.cues import Cue
from rightreason.stimuli.games.edits.catalogue import find_edit
from rightreason.stimuli.games.edits.scene import Edit, Refused
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.episode import Episode, Step

PATIENCE = 200
"""Decisions to wait for a moment at which the game holds an edit."""


class _HeldCue(Cue):
    """Lights one mark, whatever the teacher now advises."""

    lit: int

    def draw(self, screen: Screen, hint: int, actions: int) -> None:
        super().draw(screen, self.lit, actions)


def branch(episode: Episode, edit: Edit, seed: int = 0) -> Episode:
    """A fork of the game in which the edit has been made."""
    make_edit(twin := episode.fork(), edit, seed)
    return twin


def make_edit(episode: Episode, edit: Edit, seed: int = 0) -> None:
    """The edit's random choices follow `seed`. If it is refused, nothing changes."""
    episode.hinted.edit(edit, np.random.default_rng([seed, episode.steps]))
    episode.simulator.edited_at = episode.steps


def shadow(episode: Episode, others: Sequence[Step], film: bool = False) -> Iterator[Step]:
    """Repeat another branch's actions and hints, so that only the edit itself differs.

    A teacher reacts to an edit too, and would pass its reaction on through the hints.
    """
    for other in others:
        if episode.over:
            return
        with held_hint(episode, other.hint):
            step = episode.step(other.action, film)
        yield step


@contextmanager
def held_hint(episode: Episode, hint: int | None) -> Iterator[None]:
    """Show this hint, unless the hints are what was edited."""
    hinted = episode.hinted
    if hint is None or (cue := hinted.cue) is None or hinted.cue_edited:
        yield
        return
    hinted.cue = _HeldCue(**cue.model_dump(), lit=hint)
    yield
    hinted.cue = cue


def intervene(
    episode: Episode, edit: str | Edit, steps: int, *, seed: int = 0, film: bool = False
) -> tuple[list[Step], list[Step]]:
    """Play on from one moment, without an edit and with it.

    Args:
        episode: The game, which stays as it is.
        edit: A name, "file.py:function", or a function of a `Scene`.
        steps: Decisions in each branch.
        seed: Of the edit's own choices.
        film: Keep each decision's frames.

    Returns:
        The steps without the edit, and those with it.

    Example:
        >>> episode = rightreason.Episode(rightreason.load_agent("pong-expert"), seed=0)
        >>> usual, edited = rightreason.intervene(episode, "move-paddle", 3)
        >>> len(usual), len(edited)
        (3, 3)
    """
    edited = branch(episode, find_edit(edit, episode.agent.card), seed)
    return list(episode.fork().play(steps, film)), list(edited.play(steps, film))


def wait_for(episode: Episode, edit: Edit, seed: int = 0) -> Episode:
    """Play `episode` on until it is in play and holds the edit, and return the edited branch."""
    reason = "The agent does not put the game in play."
    for _ in range(PATIENCE):
        if episode.over:
            break
        if episode.simulator.is_in_play:
            try:
                return branch(episode, edit, seed)
            except Refused as refusal:
                reason = str(refusal)
        episode.step()
    raise Refused("The game is over." if episode.over else reason)
