"""Whose play a sham view borrows."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from rightreason.stimuli.play.stretch import Player, Stretch
from rightreason.stimuli.render.matching import matched
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.study.base import shuffled
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial


def donations(
    study: Study,
    cache: TaskCache,
    trials: Mapping[str, Trial],
    shown: Mapping[str, tuple[Stretch, ...]],
    players: Mapping[str, Player],
) -> dict[str, tuple[Stretch, ...]]:
    """For each trial, different stretches of one donor's play, a stretch for each side."""
    cast = {name: [stretch.player for stretch in shown[name]] for name in trials}
    eligible = {name: possible_donors(trials[name], cast[name], players) for name in trials}
    # A donor's stretches in other trials are scored already, and unrelated to this one.
    spare: dict[str, list[Stretch]] = defaultdict(list)
    for name, stretches in shown.items():
        for stretch in stretches:
            if name not in trials or not trials[name].edits:
                spare[stretch.player.name].append(stretch)
    turns: Counter[tuple[str | None, str]] = Counter()
    donated: dict[tuple[str, int], Stretch] = {}
    fresh: dict[str, tuple[Player, ...]] = {}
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
                fresh[f"{name} donor {side}"] = (donor,)
    played = matched(study, cache, fresh)
    return {
        name: tuple(
            donated.get((name, side)) or played[f"{name} donor {side}"][0].stretch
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
    cards = ((player, player.agent.card) for player in players.values())
    return [p for p, c in cards if c.game == cast[0].agent.card.game and c.sha256 not in taken]
