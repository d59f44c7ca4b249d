"""Which agent of a pair scores more, lasts longer, or keeps more of its gain when disturbed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.card import AgentCard
from rightreason.stimuli.games.edits.catalogue import find_edit
from rightreason.stimuli.play import scoring
from rightreason.stimuli.play.battery import Harmless, harmless_changes
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.play.gain import (
    Games,
    Interval,
    shares_kept,
    t_interval,
    unpaired_interval,
)
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.study.base import seed_from
from rightreason.study.errors import UserError
from rightreason.study.manifest.provenance import Measurement, Robustness
from rightreason.study.spec.stimuli import MERITS, Measure, Pair
from rightreason.study.spec.study import Study

Scores = list[list[Games]]
"""For each agent: its intact games and then any disturbed and random ones, on the same seeds."""

INTACT, BROKEN, RANDOM = "intact", "broken", "random"
SCRAMBLED = "hints scrambled"
NULL_MARGIN = 0.25
"""A null pair is refused if it measurably differs by more of its gain, or its score, than this."""
MORE_EVIDENCE = "raise `episodes` or `max_steps` under [measure]"
FEWEST_GAMES = 3
WINS = {
    "score": "is measurably the better",
    "survival": "is measurably the longer-lived",
    "battery": "is measurably the more robust",
}


@dataclass(frozen=True)
class _Lasting(scoring.Disturbance):
    """Counts seconds of play in place of points."""

    def score(self, episode: Episode) -> float:
        return round(episode.steps / episode.agent.decision_rate, 3)


def play_pairs(
    study: Study,
    folder: Path,
    cache: TaskCache,
    pairs: Sequence[Pair],
    players: Mapping[str, Player],
) -> dict[str, list[dict[str, Games]]]:
    """For each pair and agent, the scores under each condition."""
    wanted = {}
    for pair in pairs:
        measure, cast = pair.measure or study.measure, [players[n].agent for n in pair.agents]
        seeds = [seed_from(study.seed, "measure", game) for game in range(measure.episodes)]
        # The default limit saves playing time, and recordings have been played already.
        is_whole = all(a.recording for a in cast) and "max_steps" not in measure.model_fields_set
        limit = None if is_whole else measure.max_steps
        for (at, agent), (name, how) in product(
            enumerate(cast), _conditions(measure, cast, folder).items()
        ):
            player = _pace_of(agent) if name == RANDOM else agent
            if isinstance(how, scoring.Hints) and agent.card.cue is None:
                how = scoring.UNDISTURBED
            games = range(len(agent.recording.episodes)) if agent.recording else seeds
            wanted[pair.name, at, name] = scoring.Series(player, games, limit, how)
    played = scoring.score_series(wanted, partial(cache.results, "Measuring the key"))
    scores: dict[str, list[dict[str, Games]]] = {p.name: [{} for _ in p.agents] for p in pairs}
    for (of_pair, at, name), points in played.items():
        scores[of_pair][at][name] = np.array(points)
    return scores


def _pace_of(agent: Agent) -> Agent:
    """All that random play depends on, so that agents with one pace share their games."""
    if agent.environment:
        return agent
    card = AgentCard(
        name=RANDOM,
        game=agent.card.game,
        role="teacher",
        architecture="script",
        preprocessing=agent.preprocessing,
    )
    return Agent(card, None)


def _conditions(
    measure: Measure, agents: Sequence[Agent], folder: Path
) -> dict[str, scoring.Disturbance]:
    if measure.kind in MERITS:
        return {INTACT: scoring.UNDISTURBED if measure.kind == "score" else _Lasting()}
    disturbances: dict[str, scoring.Disturbance] = {}
    if measure.edit:
        disturbances[BROKEN] = scoring.RepeatedEdit(find_edit(measure.edit, agents[0].card, folder))
    elif measure.changes:
        disturbances[BROKEN] = scoring.Shift(measure.changes)
    elif measure.kind in ("observation-noise", "weight-noise"):
        disturbances[BROKEN] = scoring.Noise(measure.kind, measure.level or 0)
    elif any(agent.card.cue for agent in agents):
        disturbances[BROKEN] = scoring.Hints("scrambled")
    if measure.kind == "battery":
        disturbances |= {name: Harmless(name) for each in agents for name in harmless_changes(each)}
        if measure.level:
            disturbances["noise"] = scoring.Noise("observation-noise", measure.level)
    return {INTACT: scoring.UNDISTURBED, **disturbances, RANDOM: scoring.RandomPlay()}


def _rounded(interval: Interval) -> list[float]:
    return [round(value, 4) for value in interval]


def distinct_games(measure: Measure, cast: Sequence[Player]) -> list[int]:
    """For each agent, if any is a recording. Otherwise none, since their games share seeds."""
    recordings = [player.agent.recording for player in cast]
    for player, recording in zip(cast, recordings, strict=True):
        if recording and recording.distinct < FEWEST_GAMES:
            raise UserError(
                f"a key needs {FEWEST_GAMES} different episodes of {player.name}, which has "
                f"{recording.distinct}. Record more, or declare the pair's `key`."
            )
    counts = [each.distinct if each else measure.episodes for each in recordings]
    return counts if any(recordings) else []


def merits_of(name: str, games: Sequence[Games]) -> Games:
    """A value for each game, whose mean decides the key."""
    if len(games) == 1:
        return games[0]
    intact, disturbed, random = games
    if (shares := shares_kept(disturbed - random, intact - random)) is None:
        raise UserError(
            f"{name} does not measurably beat random play ({intact.mean():.1f} against "
            f"{random.mean():.1f}), so it has nothing to lose. Choose another, or {MORE_EVIDENCE}."
        )
    return shares


def compare(
    pair: Pair, measure: Measure, scores: Scores, distinct: Sequence[int] = ()
) -> Measurement:
    """With `distinct_games`, the agents' games are not paired."""
    merits, agents = list(map(merits_of, pair.agents, scores)), []
    by_score = measure.kind in MERITS

    def interval(first: int, *minus: int) -> Interval:
        if distinct:
            return unpaired_interval(*((merits[at], distinct[at]) for at in (first, *minus)))
        return t_interval(merits[first] - sum(merits[at] for at in minus))

    for at, (name, (intact, *others)) in enumerate(zip(pair.agents, scores, strict=True)):
        mean, low, high = _rounded(interval(at))
        games = {"intact": intact.tolist(), "disturbed": others[0].tolist() if others else ()}
        agents.append(
            Robustness(agent=name, **games, kept=None if by_score else mean, low=low, high=high)
        )
    best, *rest = np.argsort([-merit.mean() for merit in merits], kind="stable").tolist()
    # The rival that most threatens the claim: the hardest to beat or, if null, the most unlike.
    rival = (max if pair.null else min)(rest, key=lambda at: interval(best, at).low)
    difference, low, high = _rounded(interval(min(best, rival), max(best, rival)))
    return Measurement(
        kind=measure.kind,
        level=measure.level,
        edit=measure.edit,
        changes=measure.changes,
        random_score=None if by_score else round(float(np.mean([each[2] for each in scores])), 4),
        agents=tuple(agents),
        difference=difference,
        low=low,
        high=high,
        robust=None if pair.null else pair.agents[best],
    )


def is_by_cue(measured: Measurement) -> bool:
    return measured.kind == "cue" or any(line.change == SCRAMBLED for line in measured.battery)


def check_measurement(pair: Pair, measured: Measurement, roles: Sequence[str]) -> None:
    by_score = measured.kind in MERITS
    form = "{:.4g}" if by_score else "{:.0%}"
    ends = " to ".join(map(form.format, (measured.low, measured.high)))
    facts = f"{measured.summary} (95% interval of the difference: {ends})"
    for agent, role in zip(measured.agents, roles, strict=True):
        if is_by_cue(measured) and role == "overfit" and agent.high >= 1:
            raise UserError(
                f"the overfit agent {agent.agent} does not measurably get worse without its cue. "
                f"It keeps {agent.kept:.0%} of its gain ({agent.low:.0%} to {agent.high:.0%}). "
                f"Train it again, or {MORE_EVIDENCE}."
            )
    if pair.null:
        unit = max(abs(np.mean(agent.intact)) for agent in measured.agents) if by_score else 1
        if max(measured.low, -measured.high) > NULL_MARGIN * unit:
            raise UserError(f"it is declared null, but {facts}. Remove null = true.")
    elif measured.low <= 0 <= measured.high:
        nobody = "neither agent" if len(pair.agents) == 2 else "no agent"
        wins = WINS.get(measured.kind, "measurably keeps more of its gain")
        raise UserError(
            f"{nobody} {wins}: {facts}. Declare the pair with null = true, or {MORE_EVIDENCE}."
        )
