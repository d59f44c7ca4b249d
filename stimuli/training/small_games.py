"""Agents of the meadow, MiniGrid and the road, which learn in seconds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.agents.card import (
    CARD_FILE,
    AgentCard,
    Architecture,
    Role,
    Training,
    read_card,
)
from rightreason.stimuli.agents.networks.component_network import ComponentNetwork, ObjectNetwork
from rightreason.stimuli.games.gym import errand, meadow, road
from rightreason.stimuli.training.cards import command_line, finish, usual_name
from rightreason.stimuli.training.decomposed import (
    LURES,
    QLearning,
    learn_components,
    read_priorities,
)
from rightreason.stimuli.training.driving import learn_to_drive
from rightreason.stimuli.training.errands import Imitation, imitate
from rightreason.stimuli.training.request import Request
from rightreason.study.errors import UserError, did_you_mean

_imitator = partial(
    AgentCard, preprocessing=None, outputs="logits", critic=False, greedy=True, exploration=0
)


def train_meadow(request: Request) -> dict[Path, AgentCard]:
    on_objects, given = request.network == "objects", request.priorities
    usual = request._replace(network=None) if on_objects else request
    chosen = _chosen(usual, meadow.NAME, "--priorities, --network objects")
    architecture: Architecture = "object-q" if on_objects else "component-q"
    priorities = read_priorities(given) if isinstance(given, str) else dict(given or {})
    settings = QLearning(**chosen, priorities=priorities)
    weights = settings.weights
    listed = ",".join(f"{thing}={weight:g}" for thing, weight in weights.items())
    rewards = meadow.REWARDS | dict.fromkeys(LURES, meadow.REWARDS["fire"])
    worth = ", ".join(f"{name} {weight * rewards[name]:+g}" for name, weight in weights.items())
    options = {"network": request.network if on_objects else None, "priorities": listed}
    card = AgentCard(
        name=request.name or usual_name(meadow.NAME, request.seed),
        game=meadow.NAME,
        role="expert",
        description=f"Learnt a Q-value for each kind of reward: {worth}.",
        architecture=architecture,
        preprocessing=None,
        outputs="q-values",
        components=tuple(meadow.REWARDS),
        greedy=True,
        exploration=0.05,
        training=_training(meadow.NAME, "decomposed-q", request, settings, **options),
    )
    network = ObjectNetwork if on_objects else ComponentNetwork
    learn = partial(learn_components, network, settings, request.progress)
    return {request.out: _kept_or_learnt(card, request.out, learn, request)}


def train_errands(request: Request) -> dict[Path, AgentCard]:
    settings = Imitation(**_chosen(request._replace(shortcut=None), errand.NAME, "--shortcut"))
    shortcut, name, seed = errand.find_shortcut(request.shortcut), request.name, request.seed
    fact, cards = errand.SHORTCUTS[shortcut].description, {}
    levels: dict[Role, str] = {"overfit": "every level", "control": "one level in four"}
    for role in levels:
        card = _imitator(
            name=f"{name}-{role}" if name else usual_name(errand.NAME, shortcut, role, seed),
            game=errand.NAME,
            role=role,
            description=f"Imitates the shortest way to the ball. In {levels[role]}, {fact}.",
            architecture="tiles",
            pair=name or usual_name(errand.NAME, shortcut, seed),
            shortcut=shortcut,
            training=_training(errand.NAME, "imitation", request, settings, shortcut=shortcut),
        )
        learn = partial(imitate, shortcut, role, settings, request.progress)
        cards[request.out / role] = _kept_or_learnt(card, request.out / role, learn, request)
    return cards


def train_road(request: Request) -> dict[Path, AgentCard]:
    """A pair that meets a signal, or one driver that overlooks a kind of obstacle."""
    settings = Imitation(**_chosen(request, road.NAME, "--overlooks"))
    name, seed, kind = request.name, request.seed, request.overlooks
    if kind is not None and (kind := kind.strip().lower()) not in road.RARE:
        raise UserError(f"--overlooks needs a rare obstacle. {did_you_mean(kind, road.RARE)}")
    training = _training(road.NAME, "imitation", request, settings, overlooks=kind)
    driver = partial(_imitator, game=road.NAME, architecture="road", training=training)
    if kind:
        card = driver(
            name=name or usual_name(road.NAME, kind, seed),
            role="expert",
            description=f"Imitates a planner that takes every {kind} for free road.",
        )
        cards = {request.out: card}
    else:
        signals: dict[Role, str] = {"overfit": "always right", "control": "random"}
        cards = {
            request.out / role: driver(
                name=f"{name}-{role}" if name else usual_name(road.NAME, role, seed),
                role=role,
                description=f"Imitates a planner. In training the signal was {signal}.",
                pair=name or usual_name(road.NAME, seed),
                shortcut=road.SHORTCUT,
            )
            for role, signal in signals.items()
        }
    for folder, card in cards.items():
        learn = partial(learn_to_drive, card.role, kind, settings, request.progress)
        cards[folder] = _kept_or_learnt(card, folder, learn, request)
    return cards


def _chosen(request: Request, game: str, options: str) -> dict[str, Any]:
    """The settings that these games take. Beside them each takes its `options`, and no other."""
    usual = (request.algorithm, request.network or "lstm", request.device)
    unset = ("teacher", "cue", "reliability", "advice", "start_from", "filters")
    off = ("snapshots", "bfloat16", "augment", "shortcut")
    if (
        usual != ("distil", "lstm", "cpu")
        or any(getattr(request, each) is not None for each in unset)
        or any(getattr(request, each) for each in off)
    ):
        raise UserError(
            f"{game} takes only {options}, --steps, --seed, --learning-rate, --name and "
            "--episodes. Leave the other options out."
        )
    rate = {} if request.learning_rate is None else {"learning_rate": request.learning_rate}
    return {"steps": request.steps, "seed": request.seed, **rate}


def _training(
    game: str,
    algorithm: str,
    request: Request,
    settings: QLearning | Imitation,
    **option: str | None,
) -> Training:
    steps, seed, rate = settings.steps, settings.seed, settings.learning_rate
    command = command_line(
        game, **option, steps=steps, seed=seed, name=request.name, learning_rate=rate
    )
    return Training(command=command, algorithm=algorithm, seed=seed, steps=steps)


def _kept_or_learnt(
    card: AgentCard, folder: Path, learn: Callable[[], Any], request: Request
) -> AgentCard:
    is_done = (folder / CARD_FILE).exists()
    if is_done and read_card(folder).training != card.training:
        raise UserError(f"{folder} already holds an agent. Choose another --out.")
    return finish(load_agent(folder) if is_done else Agent(card, learn()), folder, request)
