"""The answer key of a pair's trials: measured, declared by the researcher, or none."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rightreason.stimuli.play.stretch import Player
from rightreason.stimuli.render.measuring import (
    check_measurement,
    compare,
    play_pairs,
    why_unmeasurable,
)
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.study.errors import UserError
from rightreason.study.provenance import Measurement
from rightreason.study.questions.pick import SAME
from rightreason.study.spec.stimuli import Pair
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


class PairKey(NamedTuple):
    roles: Sequence[str]
    """Of its agents, in their order."""
    key: str | None
    declared: bool = False


def undeclared_pairs(study: Study) -> dict[str, bool]:
    """The pairs that are shown without a declared key, and whether any question needs theirs."""
    shown, scored = study.views_by_trial(), study.scored_trials()
    needed: dict[str, bool] = {}
    declared = {pair.name for pair in study.pairs if pair.key}
    for trial in study.trials:
        has_agents = trial.id in shown and not trial.stimuli
        if has_agents and trial.pair and trial.pair not in declared and not trial.key:
            needed[trial.pair] = needed.get(trial.pair, False) or trial.id in scored
    return needed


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
    scores, measurements, refusals = play_pairs(study, folder, cache, pairs, players), {}, []
    for pair in pairs:
        try:
            measured = compare(pair, pair.measure or study.measure, scores[pair.name])
            check_measurement(pair, measured, [players[n].agent.card.role for n in pair.agents])
            measurements[pair.name] = measured
        except UserError as refusal:
            if needed[pair.name]:
                refusals.append(f"The pair '{pair.name}' has no sound answer key: {refusal}")
    if refusals:
        raise UserError("\n".join(refusals))
    return measurements


def pair_key(
    pair: Pair, trial: Trial, measured: Measurement | None, cast: Sequence[Player]
) -> PairKey:
    if declared := trial.key or pair.key:
        return PairKey(_roles(pair, declared, "declared", "other"), "declared", declared=True)
    if measured is None or measured.robust is None:
        return PairKey(ORDINALS[: len(cast)], SAME if pair.null else None)
    right, wrong = ("better", "worse") if measured.kind == "score" else ("robust", "fragile")
    students = _roles(pair, measured.robust, "control", "overfit")
    if measured.kind == "cue" and [player.agent.card.role for player in cast] == students:
        return PairKey(students, "control")
    return PairKey(_roles(pair, measured.robust, right, wrong), right)


def _roles(pair: Pair, winner: str, right: str, wrong: str) -> list[str]:
    others = (wrong if number == 1 else f"{wrong}-{number}" for number in count(1))
    return [
        right if at == pair.agents.index(winner) else next(others) for at in range(len(pair.agents))
    ]
