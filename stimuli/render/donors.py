"""Whose play a sham view borrows."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.play.stretch import Player
from rightreason.stimuli.render.footage import Footage
from rightreason.stimuli.render.matching import Cast, matched
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.study.base import shuffled
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial


def donations(
    study: Study,
    cache: TaskCache,
    trials: Mapping[str, Trial],
    shown: Mapping[str, tuple[Footage, ...]],
    players: Mapping[str, Player],
) -> dict[str, tuple[Footage, ...]]:
    """For each trial, different stretches of one donor's play, a stretch for each side."""
    cast = {name: [footage.player for footage in shown[name]] for name in trials}
    eligible = {name: possible_donors(trials[name], cast[name], players) for name in trials}
    # A donor's stretches in other trials are scored already, and unrelated to this one.
    spare: dict[str, list[Footage]] = defaultdict(list)
    for name, sides in shown.items():
        for footage in sides:
            if name not in trials or not trials[name].edits:
                spare[footage.player.name].append(footage)
    turns: Counter[tuple[str | None, str]] = Counter()
    donated: dict[tuple[str, int], Footage] = {}
    fresh: dict[str, Cast] = {}
    for name in shuffled(trials, study.seed, "donors"):
        pair = trials[name].pair or trials[name].agent
        donor = min(
            shuffled(eligible[name], study.seed, "donor", name),
            key=lambda each: (turns[pair, each.name], turns[None, each.name]),
        )
        turns.update([(pair, donor.name), (None, donor.name)])
        for side in range(len(cast[name])):
            if spare[donor.name]:
                donated[name, side] = spare[donor.name].pop()
            else:
                fresh[f"{name} donor {side}"] = Cast((donor,))
    played = matched(study, cache, fresh)
    return {
        name: tuple(
            donated.get((name, side)) or played[f"{name} donor {side}"][0]
            for side in range(len(cast[name]))
        )
        for name in trials
    }


def possible_donors(
    trial: Trial, cast: list[Player], players: Mapping[str, Player]
) -> list[Player]:
    if trial.donor:
        return [players[trial.donor]]
    taken = {player.agent.card.sha256 for player in cast}
    return [p for p in players.values() if fits(p, cast) and p.agent.card.sha256 not in taken]


def fits(donor: Player, cast: list[Player]) -> bool:
    """Whether its maps can be drawn on these players' games."""

    def canvas(agent: Agent) -> tuple[object, ...]:
        own = agent.environment
        return agent.card.game, own and (
            own.shape,
            own.on_screen,
            own.layout.shape,
            own.layout.map_shape,
        )

    return all(canvas(donor.agent) == canvas(player.agent) for player in cast)
