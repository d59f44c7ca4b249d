"""Playing one moment on several times, each with another draw of what is left to chance."""

import random
from typing import Any

import numpy as np

from rightreason.stimuli.games.gym.making import layers_of
from rightreason.stimuli.play.episode import Episode

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def sources_of_chance(env: Any) -> list[Any]:
    """The random generators of a Gymnasium environment and its wrappers."""
    held = (value for layer in layers_of(env) for value in vars(layer).values())
    return [value for value in held if isinstance(value, GENERATORS)]


def skip_draws(generators: list[Any], skipped: int) -> None:
    for generator in generators * skipped:
        generator.random()
        generator.choice([0, 1])  # NumPy keeps half a number aside for its next whole one.


def points_after(episode: Episode, action: int, moves: int, draw: int) -> float:
    """The reward of an action and the agent's next moves, `moves` in all.

    NaN if the game's clock, which people cannot see, cuts them short.
    """
    twin = episode.fork()
    game: Any = twin.simulator
    in_game = sources_of_chance(game.env) if twin.agent.environment else []
    skip_draws([game.choices, *in_game], draw)
    steps = [twin.step(action), *twin.play(moves - 1)]
    return np.nan if game.timed_out and len(steps) < moves else sum(step.reward for step in steps)
