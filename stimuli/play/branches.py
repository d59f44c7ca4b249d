"""Forking a game, editing one branch, and playing on.

An edit adds no frame to the game. The agent makes its next decision on the screen that was already
drawn, and meets the edit at the one after. So the unedited branch is simply the original game.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real

import numpy as np
from ale_py import ALEState

from rightreason.stimuli.games.cues import Cue
from rightreason.stimuli.games.edits.catalogue import MAPS, find_edit, in_play
from rightreason.stimuli.games.edits.scene import Edit, Refused, Scene
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.episode import Episode, Step
from rightreason.study.errors import UserError

RAM_BYTES = 128
DIAL_BYTES = 4
"""A saved state starts with the paddle's resistance. ALE does not document this; a test pins it."""
DIAL_RANGE = range(27_450, 790_197)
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
    world = episode.atari
    ale = world.emulator.ale
    if episode.over:
        raise Refused("The game is over.")
    state = ale.cloneState(include_rng=True).serialize()
    ram, dial = world.emulator.ram.tobytes(), int.from_bytes(state[:DIAL_BYTES], "little")
    scene = Scene(
        game=world.game,
        rows=world.preprocessing.rows,
        ram=bytearray(ram),
        dial=dial,
        cue=world.cue,
        reliability=world.reliability,
        random=np.random.default_rng([seed, episode.steps]),
    )
    edit(scene)
    _check(scene)
    written = bytes(scene.ram)
    if scene.dial != dial:
        turned = int(np.clip(scene.dial, DIAL_RANGE[0], DIAL_RANGE[-1]))
        ale.restoreState(ALEState(turned.to_bytes(DIAL_BYTES, "little") + state[DIAL_BYTES:]))
    for address, (old, new) in enumerate(zip(ram, written, strict=True)):
        if new != old:
            ale.setRAM(address, new)
    if world.game.rom in MAPS:
        world.false_reward += MAPS[world.game.rom].points(ram, written)
    world.cue_edited |= (scene.cue, scene.reliability) != (world.cue, world.reliability)
    world.cue, world.reliability = scene.cue, scene.reliability
    world.edited_at = episode.steps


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
    if hint is None or (cue := episode.atari.cue) is None or episode.atari.cue_edited:
        yield
        return
    episode.atari.cue = _HeldCue(**cue.model_dump(), lit=hint)
    yield
    episode.atari.cue = cue


def is_in_play(episode: Episode) -> bool:
    return in_play(episode.atari.game, episode.world.ram.tobytes())


def _check(scene: Scene) -> None:
    musts = {
        "ram": (
            isinstance(scene.ram, bytearray) and len(scene.ram) == RAM_BYTES,
            "a bytearray of 128",
        ),
        "dial": (isinstance(scene.dial, Integral), "a whole number"),
        "cue": (isinstance(scene.cue, Cue | None), "a Cue or None"),
        "reliability": (
            isinstance(scene.reliability, Real) and 0 <= scene.reliability <= 1,
            "a number from 0 to 1",
        ),
    }
    for name, (holds, what) in musts.items():
        if not holds:
            raise UserError(f"An edit must leave scene.{name} as {what}. Mend the edit.")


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
        if is_in_play(episode):
            try:
                return branch(episode, edit, seed)
            except Refused as refusal:
                reason = str(refusal)
        episode.step()
    raise Refused("The game is over." if episode.over else reason)
