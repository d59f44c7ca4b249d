"""Whether a game's screen shows its score: pixels that look alike whenever the score is alike."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.play.player import Player
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.tasks.cache import TaskCache

GAMES, DECISIONS, EVERY, MOST_SIDE = 24, 300, 5, 256
FEWEST_SCREENS, FEWEST_UNUSUAL = 24, 10
"""In all, and in which a pixel differs from its usual colour. Fewer could agree by chance."""
NOTICEABLE = 16
"""Levels of colour, of 255."""
FOLLOWS = 0.85
"""The share of a pixel's variance that vanishes between screens that are next in score."""


def glimpses(player: Player, seed: int) -> Arrays:
    """One screen for each score that a game reaches, as people would see it."""
    episode, screens = player.start(seed), {}
    for step in episode.play(DECISIONS):
        # The games are out of step, so that what merely moves with time does not pass for a score.
        if (step.index + seed) % EVERY == 0 and not episode.over:
            screen = player.shown(episode.simulator.render())
            size = [min(side, MOST_SIDE) for side in screen.shape[1::-1]]
            screens[episode.score] = cv2.resize(screen, size, interpolation=cv2.INTER_AREA)
    return {"scores": list(screens), "screens": list(screens.values())}


def following_rows(games: Sequence[Arrays]) -> NDArray[np.bool_] | None:
    """For each row of the screen, whether it shows the score. None if scores vary too little."""
    seen = sorted((s, game, at) for game, g in enumerate(games) for at, s in enumerate(g["scores"]))
    # Two screens of one game are alike whatever the score.
    seen = [each for at, each in enumerate(seen) if not at or each[1] != seen[at - 1][1]]
    scores = np.array([score for score, *_ in seen])
    if len(seen) < FEWEST_SCREENS or (scores != np.median(scores)).sum() < FEWEST_UNUSUAL:
        return None

    def row_follows(row: int) -> bool:
        pixels = np.array([games[game]["screens"][at, row] for _, game, at in seen], np.float32)
        unusual = (abs(pixels - np.median(pixels, axis=0)) > NOTICEABLE).sum(0)
        left = (np.diff(pixels, axis=0) ** 2).mean(0) / 2
        return bool(((unusual >= FEWEST_UNUSUAL) & (left < (1 - FOLLOWS) * pixels.var(0))).any())

    return np.array([row_follows(row) for row in range(games[seen[0][1]]["screens"].shape[1])])


def score_display(players: Sequence[Player], cache: TaskCache) -> dict[str, str]:
    """A `verdict` and a `message`, for the worst of the games that these agents play."""
    by_game: dict[tuple[str, Any], list[Player]] = defaultdict(list)
    for player in players:
        by_game[player.agent.card.game, player.agent.game.shape].append(player)
    verdict, message = "no score shown", "No part of the game's screen shows the score."
    for (name, (height, _)), cast in by_game.items():
        played = cache.results("Looking for a score on the screen", dict(_games(cast)))
        rows = following_rows([each.load() for each in played.values()])
        if rows is None:
            message = f"The scores in {name} vary too little to tell whether its screen shows them."
            verdict = "untested"
        elif rows.any():
            first, last = np.flatnonzero(rows)[[0, -1]].tolist()
            band = [first * height // len(rows), -(-(last + 1) * height // len(rows))]
            message = (
                f"A leak: part of the screen of {name} follows the score. If it is a display, "
                f"hide it: cover = [{band}] under [clips]."
            )
            return {"verdict": "leak", "message": message}
    return {"verdict": verdict, "message": message}


def _games(cast: Sequence[Player]) -> Iterator[tuple[int, Any]]:
    for seed, player in zip(range(max(GAMES, len(cast))), cycle(cast)):
        recording = player.agent.recording
        if not recording or seed < len(recording.episodes):
            yield seed, partial(glimpses, player, seed)
