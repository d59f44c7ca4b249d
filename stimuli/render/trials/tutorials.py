"""The levels that questions bring with them, for people to try the game."""

from functools import partial
from pathlib import Path
from typing import Any

from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.games.gym.opening import open_environment
from rightreason.stimuli.levels.expanding import expand
from rightreason.stimuli.levels.packing import actions_named, as_level, packed
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.render.cast import agent_source
from rightreason.stimuli.tasks.cache import Result, TaskCache
from rightreason.study.errors import UserError
from rightreason.study.questions.route import Route


def expand_tutorial(source: str | Agent, settings: Any) -> Arrays:
    game = open_environment(source) if isinstance(source, str) else source.environment
    if game is None:
        raise UserError(f"{settings['agent']} plays no Gymnasium environment for people to try.")
    game, moves = game.changed(settings["changes"]), settings["moves"]
    expanded = expand(game, settings["seed"], actions_named(game, moves), settings["most"])
    return packed(game, expanded, as_level(expanded, moves or game.action_names))


def tutorial_levels(questions: list[Route], folder: Path, cache: TaskCache) -> dict[str, Result]:
    tasks = {
        question.id: partial(
            expand_tutorial,
            question.environment or load_agent(agent_source(folder, str(question.agent))),
            question.level_settings,
        )
        for question in questions
    }
    return cache.results("Expanding levels", tasks)
