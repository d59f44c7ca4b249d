"""The answer key of a pair's trials: measured, declared by the researcher, or none."""

from collections.abc import Collection, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rightreason.stimuli.play.player import Player
from rightreason.stimuli.render.cast import undeclared_pairs, why_unmeasurable
from rightreason.stimuli.render.keys.battery_key import compare_battery
from rightreason.stimuli.render.keys.measuring import (
    check_measurement,
    compare,
    is_by_cue,
    play_pairs,
)
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.study.errors import UserError
from rightreason.study.manifest.predictions import Prediction
from rightreason.study.manifest.provenance import Measurement
from rightreason.study.questions.pick import SAME
from rightreason.study.spec.stimuli import MERITS, Measure, Pair
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


class PairKey(NamedTuple):
    roles: Sequence[str]
    """Of its agents, in their order."""
    key: str | None
    declared: bool = False


def measure_pairs(
    study: Study, folder: Path, cache: TaskCache, players: Mapping[str, Player]
) -> dict[str, Measurement]:
    """Refuses all the pairs whose key is needed and would not hold. Others then have none."""
    needed = undeclared_pairs(study)
    pairs = [
        pair
        for pair in study.pairs
        if pair.name in needed
        and not any(
            why_unmeasurable(pair.measure or study.measure, players[n].agent) for n in pair.agents
        )
    ]
    return _measure(study, folder, cache, pairs, players, [n for n in needed if not needed[n]])


def measure_merits(
    study: Study, folder: Path, cache: TaskCache, players: Mapping[str, Player]
) -> dict[tuple[str, str], Measurement]:
    """By pair and merit: all that the trials of pairs `predict`."""
    shown, measurements = study.views_by_trial(), dict[tuple[str, str], Measurement]()
    for merit in MERITS:
        asked = {t.pair for t in study.trials if t.id in shown and merit in t.predict.values()}
        pairs = []
        for pair in (pair for pair in study.pairs if pair.name in asked):
            own = pair.measure or study.measure
            measure = Measure(kind=merit, episodes=own.episodes, max_steps=own.max_steps)
            pairs.append(pair.model_copy(update={"measure": measure}))
        for name, measured in _measure(study, folder, cache, pairs, players).items():
            measurements[name, merit] = measured
    return measurements


def _measure(
    study: Study,
    folder: Path,
    cache: TaskCache,
    pairs: Sequence[Pair],
    players: Mapping[str, Player],
    optional: Collection[str] = (),
) -> dict[str, Measurement]:
    scores, measurements, refusals = play_pairs(study, folder, cache, pairs, players), {}, []
    for pair in pairs:
        try:
            measure, own = pair.measure or study.measure, scores[pair.name]
            measured = (
                compare_battery(pair, measure, own)
                if measure.kind == "battery"
                else compare(pair, measure, [list(each.values()) for each in own])
            )
            check_measurement(pair, measured, [players[n].agent.card.role for n in pair.agents])
            measurements[pair.name] = measured
        except UserError as refusal:
            if pair.name not in optional:
                refusals.append(f"The pair '{pair.name}' has no sound answer key: {refusal}")
    if refusals:
        raise UserError("\n".join(refusals))
    return measurements


def merit_keys(
    pair: Pair, trial: Trial, roles: Sequence[str], merits: Mapping[tuple[str, str], Measurement]
) -> tuple[dict[str, str], dict[str, Prediction]]:
    """The winner's role for each question in `predict`, and its measurement."""
    keys, records = {}, {}
    for name, merit in trial.predict.items():
        measured = merits[pair.name, merit]
        keys[name] = roles[pair.agents.index(measured.robust)] if measured.robust else SAME
        records[name] = Prediction(what=merit, why=f"{measured.summary}.", measurement=measured)
    return keys, records


def pair_key(
    pair: Pair, trial: Trial, measured: Measurement | None, cast: Sequence[Player]
) -> PairKey:
    if declared := trial.key or pair.key:
        return PairKey(_roles(pair, declared, "declared", "other"), "declared", declared=True)
    if measured is None or measured.robust is None:
        return PairKey(ORDINALS[: len(cast)], SAME if pair.null else None)
    right, wrong = ("better", "worse") if measured.kind in MERITS else ("robust", "fragile")
    students = _roles(pair, measured.robust, "control", "overfit")
    by_shortcut = is_by_cue(measured) or all(player.agent.card.shortcut for player in cast)
    if by_shortcut and right == "robust" and [each.agent.card.role for each in cast] == students:
        return PairKey(students, "control")
    return PairKey(_roles(pair, measured.robust, right, wrong), right)


def _roles(pair: Pair, winner: str, right: str, wrong: str) -> list[str]:
    others = (wrong if number == 1 else f"{wrong}-{number}" for number in count(1))
    return [
        right if at == pair.agents.index(winner) else next(others) for at in range(len(pair.agents))
    ]
