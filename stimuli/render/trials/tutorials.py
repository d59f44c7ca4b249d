"""The levels that questions bring with them, for people to try the game."""

import inspect
import sys
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.agents.fingerprint import fingerprint
from rightreason.stimuli.games.gym.environment import Environment
from rightreason.stimuli.games.gym.opening import open_environment
from rightreason.stimuli.levels.expanding import expand
from rightreason.stimuli.levels.packing import actions_named, as_level, packed
from rightreason.stimuli.own_code import is_own, working_in
from rightreason.stimuli.own_imports import imported_sources
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.render.cast import agent_source
from rightreason.stimuli.tasks.cache import Result, TaskCache
from rightreason.study.errors import UserError
from rightreason.study.questions.route import Route


@dataclass(frozen=True)
class Registered:
    """The environment that an id names. As for an agent's, its code and its numbers identify it."""

    name: str
    sha256: str
    environment: Environment = field(compare=False)

    @classmethod
    def open(cls, name: str, folder: Path) -> "Registered":
        with working_in(folder) as imported:
            game = open_environment(name)
            spec = game.factory.spec
            registering = sys.modules.get(name.rpartition(":")[0])
            sources = _own_sources(registering, inspect.getmodule(spec and spec.entry_point))
        sources += [repr(spec and spec.kwargs).encode(), *(path.read_bytes() for path in imported)]
        at_home = replace(game, factory=replace(game.factory, folder=folder))
        return cls(name, fingerprint(sources, game), at_home)


def _own_sources(*modules: object) -> list[bytes]:
    """Of those that are the researcher's, and of their own modules that these import."""
    sources = []
    for module in modules:
        file = getattr(module, "__file__", None) or ""
        if file.endswith(".py") and is_own(file):
            source = Path(file).read_bytes()
            sources += [source, *imported_sources(Path(file), source, is_own)]
    return sources


def expand_tutorial(source: Registered | Agent, settings: Any) -> Arrays:
    game = source.environment
    if game is None:
        raise UserError(f"{settings['agent']} plays no Gymnasium environment for people to try.")
    game, moves = game.changed(settings["changes"]), settings["moves"]
    expanded = expand(game, settings["seed"], actions_named(game, moves), settings["most"])
    return packed(game, expanded, as_level(expanded, moves or game.action_names))


def tutorial_levels(questions: list[Route], folder: Path, cache: TaskCache) -> dict[str, Result]:
    tasks = {
        question.id: partial(
            expand_tutorial,
            Registered.open(question.environment, folder.resolve())
            if question.environment
            else load_agent(agent_source(folder, str(question.agent))),
            question.level_settings,
        )
        for question in questions
    }
    return cache.results("Expanding levels", tasks)
