"""Agents of the meadow and of MiniGrid, which learn in seconds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rightreason.stimuli.agents.agent import (
    Agent,
    load_agent,
)
from rightreason.stimuli.agents.card import (
    CARD_FILE,
    AgentCard,
    Role,
    Training,
    read_card,
)
from rightreason.stimuli.games.gym import errand, meadow
from rightreason.stimuli.training.cards import command_line, finish, usual_name
from rightreason.stimuli.training.decomposed import QLearning, learn_components
from rightreason.stimuli.training.errands import Imitation, imitate
from rightreason.study.errors import UserError
from rightreason.study.progress import Progress


def train_meadow(
    settings: QLearning, out: Path, name: str | None, episodes: int, progress: Progress
) -> AgentCard:
    weights, steps, seed = settings.weights, settings.steps, settings.seed
    command = command_line(
        meadow.NAME,
        priorities=",".join(f"{thing}={weight:g}" for thing, weight in weights.items()),
        steps=steps,
        seed=seed,
        name=name,
        learning_rate=settings.learning_rate,
    )
    worth = ", ".join(f"{thing} {weights[thing] * r:+g}" for thing, r in meadow.REWARDS.items())
    card = AgentCard(
        name=name or usual_name(meadow.NAME, seed),
        game=meadow.NAME,
        role="expert",
        description=f"Learnt a Q-value for each kind of reward: {worth}.",
        architecture="component-q",
        preprocessing=None,
        outputs="q-values",
        components=tuple(weights),
        greedy=True,
        exploration=0.05,
        training=Training(command=command, algorithm="decomposed-q", seed=seed, steps=steps),
    )
    return _kept_or_learnt(
        card, out, partial(learn_components, settings, progress), episodes, progress
    )


def train_errands(
    shortcut: str | None,
    settings: Imitation,
    out: Path,
    name: str | None,
    episodes: int,
    progress: Progress,
) -> dict[Path, AgentCard]:
    shortcut, steps, seed = errand.find_shortcut(shortcut), settings.steps, settings.seed
    command = command_line(
        errand.NAME,
        shortcut=shortcut,
        steps=steps,
        seed=seed,
        name=name,
        learning_rate=settings.learning_rate,
    )
    fact, cards = errand.SHORTCUTS[shortcut].description, {}
    levels: dict[Role, str] = {"overfit": "every level", "control": "one level in four"}
    for role in levels:
        card = AgentCard(
            name=f"{name}-{role}" if name else usual_name(errand.NAME, shortcut, role, seed),
            game=errand.NAME,
            role=role,
            description=f"Imitates the shortest way to the ball. In {levels[role]}, {fact}.",
            architecture="tiles",
            preprocessing=None,
            outputs="logits",
            critic=False,
            greedy=True,
            exploration=0,
            pair=name or usual_name(errand.NAME, shortcut, seed),
            shortcut=shortcut,
            training=Training(command=command, algorithm="imitation", seed=seed, steps=steps),
        )
        learn = partial(imitate, shortcut, role, settings, progress)
        cards[out / role] = _kept_or_learnt(card, out / role, learn, episodes, progress)
    return cards


def _kept_or_learnt(
    card: AgentCard, folder: Path, learn: Callable[[], Any], episodes: int, progress: Progress
) -> AgentCard:
    is_done = (folder / CARD_FILE).exists()
    if is_done and read_card(folder).training != card.training:
        raise UserError(f"{folder} already holds an agent. Choose another --out.")
    return finish(
        load_agent(folder) if is_done else Agent(card, learn()), folder, episodes, progress
    )
