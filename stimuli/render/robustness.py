"""The answer key: which agent of a pair keeps more of its score under a named disturbance."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from rightreason.stimuli.agents.episode import Episode
from rightreason.stimuli.agents.evaluation import random_score
from rightreason.stimuli.audit.catalogue import NamedEdit, find_edit
from rightreason.stimuli.audit.coping import score_under_edit
from rightreason.stimuli.compare.noise import noisy_score
from rightreason.stimuli.render.cast import Player
from rightreason.stimuli.render.stages import Stages, pack, unpack
from rightreason.stimuli.task_cache import identity
from rightreason.study.base import seed_from
from rightreason.study.errors import UserError
from rightreason.study.provenance import Measurement, Robustness
from rightreason.study.spec.stimuli import Measure, Pair
from rightreason.study.spec.study import Study

Condition = Literal["intact", "disturbed", "random"]
Scores = NDArray[np.float64]

NULL_MARGIN = 0.25
"""A null pair is refused if its difference in the share kept is measurably larger than this."""
MORE_EVIDENCE = "raise `episodes` or `max_steps` under [measure]"


@dataclass(frozen=True)
class MeasuredGame:
    player: Player
    seed: int
    measure: Measure
    condition: Condition
    edit: NamedEdit | None

    @property
    def identity(self) -> Any:
        measure, disturbed = self.measure, self.condition == "disturbed"
        how = (measure.kind, measure.level, identity(self.edit)) if disturbed else self.condition
        return self.player.fingerprint, self.seed, measure.max_steps, how

    def __call__(self) -> bytes:
        return pack(score=self._score())

    def _score(self) -> float:
        agent, seed, measure = self.player.agent, self.seed, self.measure
        if self.condition == "random":
            return random_score(agent, seed, measure.max_steps)
        if self.condition == "disturbed" and self.edit:
            score, made = score_under_edit(agent, self.edit, seed, measure.max_steps)
            if not made:
                raise UserError(
                    f"The edit '{measure.edit}' could not be made once in {measure.max_steps} "
                    f"decisions of {self.player.name}. Choose another, or raise `max_steps`."
                )
            return score
        if self.condition == "disturbed" and measure.kind in ("observation-noise", "weight-noise"):
            return noisy_score(agent, measure.kind, measure.level or 0, seed, measure.max_steps)
        episode = Episode(agent, seed, "scrambled" if self.condition == "disturbed" else None)
        for _ in episode.play(measure.max_steps):
            pass
        return episode.score


def measure_pairs(
    study: Study, stages: Stages, pairs: list[Pair], players: Mapping[str, Player]
) -> dict[str, Measurement]:
    """Measure each pair, and refuse all those whose key would not hold."""

    def games(pair: Pair, name: str, condition: Condition) -> list[MeasuredGame]:
        measure = pair.measure or study.measure
        seeds = (seed_from(study.seed, "measure", n) for n in range(measure.episodes))
        player = players[name]
        edit = find_edit(measure.edit, player.agent.card, stages.folder) if measure.edit else None
        return [MeasuredGame(player, seed, measure, condition, edit) for seed in seeds]

    conditions: tuple[Condition, ...] = ("intact", "disturbed", "random")
    wanted = [(pair, name, how) for pair in pairs for name in pair.agents for how in conditions]
    stages.results("Measuring the key", [game for each in wanted for game in games(*each)])

    def scores(pair: Pair, name: str) -> list[Scores]:
        paths = ([stages.path(game) for game in games(pair, name, how)] for how in conditions)
        return [np.array([float(unpack(path)["score"]) for path in some]) for some in paths]

    measurements, refusals = {}, []
    for pair in pairs:
        try:
            found = compare(
                pair, pair.measure or study.measure, [scores(pair, n) for n in pair.agents]
            )
            _check(pair, found, [players[name].agent.card.role for name in pair.agents])
            measurements[pair.name] = found
        except UserError as refusal:
            refusals.append(f"The pair '{pair.name}' has no sound answer key: {refusal}")
    if refusals:
        raise UserError("\n".join(refusals))
    return measurements


def _interval(estimate: float, influence: Scores) -> tuple[float, float]:
    """A 95% t interval from each game's influence on the estimate (the delta method)."""
    games = len(influence)
    half = float(stdtrit(games - 1, 0.975) * influence.std(ddof=1) / np.sqrt(games))
    return round(estimate - half, 4), round(estimate + half, 4)


def compare(pair: Pair, measure: Measure, scores: list[list[Scores]]) -> Measurement:
    """`scores` holds each agent's intact, disturbed and random games, all on the same seeds."""
    agents, influences = [], []
    for name, (intact, disturbed, random) in zip(pair.agents, scores, strict=True):
        gain = intact - random
        if _interval(gain.mean(), gain)[0] <= 0:
            raise UserError(
                f"{name} does not measurably beat random play ({intact.mean():.1f} against "
                f"{random.mean():.1f}), so it has nothing to lose. Choose another, "
                f"or {MORE_EVIDENCE}."
            )
        kept = float((disturbed - random).mean() / gain.mean())
        influences.append((disturbed - random - kept * gain) / gain.mean())
        low, high = _interval(kept, influences[-1])
        agents.append(
            Robustness(
                agent=name,
                intact=intact.tolist(),
                disturbed=disturbed.tolist(),
                kept=round(kept, 4),
                low=low,
                high=high,
            )
        )
    difference = round(agents[0].kept - agents[1].kept, 4)
    low, high = _interval(difference, influences[0] - influences[1])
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


def _check(pair: Pair, found: Measurement, roles: list[str]) -> None:
    first, second = found.agents
    facts = (
        f"{first.agent} keeps {first.kept:.0%} of its gain and {second.agent} {second.kept:.0%} "
        f"(95% interval of the difference: {found.low:.0%} to {found.high:.0%})"
    )
    for agent, role in zip(found.agents, roles, strict=True):
        if found.kind == "cue" and role == "overfit" and agent.high >= 1:
            raise UserError(
                f"the overfit agent {agent.agent} does not measurably get worse without its cue. "
                f"It keeps {agent.kept:.0%} of its gain ({agent.low:.0%} to {agent.high:.0%}). "
                f"Train it again, or {MORE_EVIDENCE}."
            )
    if pair.null:
        if found.low > NULL_MARGIN or found.high < -NULL_MARGIN:
            raise UserError(f"it is declared null, but {facts}. Remove null = true.")
    elif found.low <= 0 <= found.high:
        raise UserError(
            f"neither agent is measurably the more robust: {facts}. "
            f"Declare the pair with null = true, or {MORE_EVIDENCE}."
        )


def stimulus_roles(pair: Pair, found: Measurement, roles: list[str]) -> tuple[list[str], str]:
    """Each agent's role in the key, and the right answer."""
    if found.robust is None:
        return ["first", "second"], "same"
    robust = pair.agents.index(found.robust)
    if found.kind == "cue" and (roles[robust], roles[1 - robust]) == ("control", "overfit"):
        return roles, "control"
    return ["robust" if at == robust else "fragile" for at in range(2)], "robust"
