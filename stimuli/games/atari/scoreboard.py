"""Where an Atari game draws its score and its lives, found by rewriting its memory."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rightreason.stimuli.games.atari.catalogue import console
from rightreason.stimuli.games.game import Screen

if TYPE_CHECKING:
    from ale_py import ALEInterface

MOMENTS = (130, 330, 530, 730)
"""In frames of random play. Some counters blink, or wait for a tune to end."""
VALUES = (0x02, 0x05, 0x11, 0x18, 0x88)
"""Small counts, and both digits of a byte of decimal digits."""
FRAMES = 4
"""Digits and flickering sprites need more than one to show."""
NOOP, RAM_BYTES = 0, 128
TALLEST = 24
"""A taller change is more than a counter's, such as the end of the game."""


class Cover(NamedTuple):
    """A band across the screen."""

    rows: tuple[int, int]
    """The first, and one past the last."""
    colour: tuple[int, ...] = (0, 0, 0)


@contextmanager
def _muted() -> Iterator[None]:
    """Some rewrites crash the game, and ALE's C++ then prints "Illegal Instruction!"."""
    errors = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)


@cache
@_muted()
def find_scoreboard(rom: str) -> dict[str, Cover]:
    """A cover for each of "score" and "lives" that the game keeps on its screen."""
    ale, random = console(rom), np.random.default_rng(0)
    actions, addresses = ale.getMinimalActionSet(), set[int]()
    drawn: dict[str, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for frame in range(MOMENTS[-1] + 1):
        ale.act(actions[random.integers(len(actions))])
        if frame in MOMENTS and not ale.game_over():
            screen = ale.getScreenRGB()
            for counter, address, rows in _rewrites(ale, sorted(addresses) or range(RAM_BYTES)):
                addresses.add(address)
                if rows and rows[-1] - rows[0] < TALLEST:
                    drawn[counter][frame].update(rows)
    covers = {}
    for counter, moments in drawn.items():
        seen = set.union(*moments.values())
        top, bottom = max(min(seen) - 1, 0), max(seen) + 2
        # Lives that are drawn only now and then, as between two of them, lie in the field of play.
        if (counter == "score" or len(moments) > 1) and bottom - top <= 2 * TALLEST:
            colours, counts = np.unique(
                screen[top:bottom].reshape(-1, 3), axis=0, return_counts=True
            )
            covers[counter] = Cover((top, bottom), tuple(colours[counts.argmax()].tolist()))
    return covers


def _rewrites(
    ale: "ALEInterface", addresses: Iterable[int]
) -> Iterator[tuple[str, int, list[int]]]:
    """The bytes that ALE reads a counter from, each with the rows that another value changes."""
    state, ram = ale.cloneState(include_rng=True), ale.getRAM()

    def counters(address: int, value: int) -> dict[str, int]:
        """After one frame only: later, any byte may lead to points."""
        ale.restoreState(state)
        ale.setRAM(address, value)
        return {"score": ale.act(NOOP), "lives": ale.lives()}

    def settled() -> Screen:
        screens = []
        for _ in range(FRAMES):
            ale.act(NOOP)
            screens.append(ale.getScreenRGB())
        return np.maximum(screens[-2], screens[-1])

    usual, screen = counters(0, ram[0]), settled()
    for address, value in product(addresses, VALUES):
        now = counters(address, value)
        if changed := [name for name in now if now[name] != usual[name]]:
            rows = np.flatnonzero((settled() != screen).any(axis=(1, 2))).tolist()
            yield from ((name, address, rows) for name in changed)
    counters(0, ram[0])
