"""Amitai and Amir 2022: where two agents would act differently, let each play on from there."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from rightreason.stimuli.agents.masking import onlooker_output
from rightreason.stimuli.play.episode import Episode, Step
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.play.stretch import Stretch, trace
from rightreason.stimuli.play.tape import Arrays


def play_branches(
    game: Stretch, other: Player, firsts: Mapping[int, Sequence[Any]], horizon: int
) -> Arrays:
    """From each step in `firsts`, whose two actions open the player's and the other's branch.

    Returns each branch's trace, and under "values" the player's and the other's value at its end.
    The names are "STEP/BRANCH/COLUMN".
    """
    episode, memory = game.player.start(game.seed), other.agent.policy.initial_memory(1)
    arrays: dict[str, Any] = {}
    for step in sorted(firsts):
        while episode.steps < step:
            _, memory = _watch(other, episode.step(game.actions[episode.steps]), memory)
        minds = [(game.player, episode.memory), (other, memory)]
        for side in (0, 1):
            branch = _branch(episode, minds[side], minds[1 - side], firsts[step][side], horizon)
            branch["values"] = branch["values"][:: -1 if side else 1]
            arrays |= {f"{step}/{side}/{name}": column for name, column in branch.items()}
    return arrays


def _branch(
    episode: Episode,
    actor: tuple[Player, Tensor],
    watcher: tuple[Player, Tensor],
    first: Any,
    horizon: int,
) -> dict[str, Any]:
    branch, (onlooker, memory) = episode.fork(), watcher
    branch.agent, branch.memory = actor[0].agent, actor[1]
    steps = [branch.step(first), *branch.play(horizon - 1)]
    for step in steps:
        value, memory = _watch(onlooker, step, memory)
    return {**trace(steps), "values": [steps[-1].value, value]}


def _watch(watcher: Player, step: Step, memory: Tensor) -> tuple[float, Tensor]:
    _, value, memory = onlooker_output(watcher.agent, step.observation, memory, step.allowed)
    return float(value), memory
