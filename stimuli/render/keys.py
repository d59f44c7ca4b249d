"""The answer key: which agent of a pair keeps more of its score under a named disturbance."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.games.edits.catalogue import find_edit
from rightreason.stimuli.play.gain import Games, shares_kept, t_interval
from rightreason.stimuli.play.scoring import (
    UNDISTURBED,
    Disturbance,
    Hints,
    Noise,
    RandomPlay,
    RepeatedEdit,
    score_games,
)
from rightreason.stimuli.play.stretch import Player
from rightreason.stimuli.tasks.cache import Task, TaskCache
from rightreason.study.base import seed_from
from rightreason.study.errors import UserError
from rightreason.study.provenance import Measurement, Robustness
from rightreason.study.spec.stimuli import Measure, Pair
from rightreason.study.spec.study import Study

NULL_MARGIN = 0.25
"""A null pair is refused if its difference in the share kept is measurably larger than this."""
MORE_EVIDENCE = "raise `episodes` or `max_steps` under [measure]"


def measure_pairs(
    study: Study, folder: Path, cache: TaskCache, pairs: list[Pair], players: Mapping[str, Player]
) -> dict[str, Measurement]:
    """Measure each pair, and refuse all those whose key would not hold."""
    tasks: dict[tuple[str, str, int, int], Task] = {}
    for pair, name in [(each, name) for each in pairs for name in each.agents]:
        measure, agent = pair.measure or study.measure, players[name].agent
        conditions = (UNDISTURBED, _disturbance(measure, agent, folder), RandomPlay())
        for (at, condition), game in product(enumerate(conditions), range(measure.episodes)):
            seeds = [seed_from(study.seed, "measure", game)]
            task = partial(score_games, agent, seeds, measure.max_steps, condition)
            tasks[pair.name, name, at, game] = task
    scores: dict[tuple[str, str], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (of_pair, name, at, _), result in cache.results("Measuring the key", tasks).items():
        scores[of_pair, name][at].extend(result["scores"])

    measurements, refusals = {}, []
    for pair in pairs:
        games = [list(map(np.array, scores[pair.name, name].values())) for name in pair.agents]
        try:
            measured = compare(pair, pair.measure or study.measure, games)
            _check(pair, measured, [players[name].agent.card.role for name in pair.agents])
            measurements[pair.name] = measured
        except UserError as refusal:
            refusals.append(f"The pair '{pair.name}' has no sound answer key: {refusal}")
    if refusals:
        raise UserError("\n".join(refusals))
    return measurements


def _disturbance(measure: Measure, agent: Agent, folder: Path) -> Disturbance:
    if measure.edit:
        return RepeatedEdit(find_edit(measure.edit, agent.card, folder))
    if measure.kind in ("observation-noise", "weight-noise"):
        return Noise(measure.kind, measure.level or 0)
    return Hints("scrambled")


def _rounded(games: Games) -> list[float]:
    return [round(value, 4) for value in t_interval(games)]


def compare(pair: Pair, measure: Measure, scores: list[list[Games]]) -> Measurement:
    """`scores` holds each agent's intact, disturbed and random games, all on the same seeds."""
    agents, shares = [], []
    for name, (intact, disturbed, random) in zip(pair.agents, scores, strict=True):
        if (share := shares_kept(disturbed - random, intact - random)) is None:
            raise UserError(
                f"{name} does not measurably beat random play ({intact.mean():.1f} against "
                f"{random.mean():.1f}), so it has nothing to lose. Choose another, "
                f"or {MORE_EVIDENCE}."
            )
        shares.append(share)
        kept, low, high = _rounded(share)
        games = {"intact": intact.tolist(), "disturbed": disturbed.tolist()}
        agents.append(Robustness(agent=name, **games, kept=kept, low=low, high=high))
    difference, low, high = _rounded(shares[0] - shares[1])
    return Measurement(
        kind=measure.kind,
        level=measure.level,
        edit=measure.edit,
        random_score=round(float(np.mean([random for *_, random in scores])), 4),
        agents=tuple(agents),
        difference=difference,
        low=low,
        high=high,
        robust=None if pair.null else pair.agents[difference < 0],
    )


def _check(pair: Pair, measured: Measurement, roles: list[str]) -> None:
    first, second = measured.agents
    facts = (
        f"{first.agent} keeps {first.kept:.0%} of its gain and {second.agent} {second.kept:.0%} "
        f"(95% interval of the difference: {measured.low:.0%} to {measured.high:.0%})"
    )
    for agent, role in zip(measured.agents, roles, strict=True):
        if measured.kind == "cue" and role == "overfit" and agent.high >= 1:
            raise UserError(
                f"the overfit agent {agent.agent} does not measurably get worse without its cue. "
                f"It keeps {agent.kept:.0%} of its gain ({agent.low:.0%} to {agent.high:.0%}). "
                f"Train it again, or {MORE_EVIDENCE}."
            )
    if pair.null:
        if measured.low > NULL_MARGIN or measured.high < -NULL_MARGIN:
            raise UserError(f"it is declared null, but {facts}. Remove null = true.")
    elif measured.low <= 0 <= measured.high:
        raise UserError(
            f"neither agent is measurably the more robust: {facts}. "
            f"Declare the pair with null = true, or {MORE_EVIDENCE}."
        )


def stimulus_roles(pair: Pair, measured: Measurement, roles: list[str]) -> tuple[list[str], str]:
    """Each agent's role in the key, and the right answer."""
    if measured.robust is None:
        return ["first", "second"], "same"
    robust = pair.agents.index(measured.robust)
    if measured.kind == "cue" and (roles[robust], roles[1 - robust]) == ("control", "overfit"):
        return roles, "control"
    return ["robust" if at == robust else "fragile" for at in range(2)], "robust"
