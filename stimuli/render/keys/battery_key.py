"""A key from a battery: the robust agent must hold up under every change, and never fall behind."""

from collections.abc import Iterator, Mapping, Sequence

from rightreason.stimuli.play.gain import Games, t_interval
from rightreason.stimuli.render.keys.measuring import (
    BROKEN,
    INTACT,
    MORE_EVIDENCE,
    NULL_MARGIN,
    RANDOM,
    SCRAMBLED,
    compare,
    merits_of,
)
from rightreason.study.errors import UserError
from rightreason.study.manifest.provenance import LEAST_KEPT, Disturbed, Measurement
from rightreason.study.spec.stimuli import Measure, Pair


def compare_battery(
    pair: Pair, measure: Measure, scores: Sequence[Mapping[str, Games]]
) -> Measurement:
    """The broken cue decides or, where there is none, the change that parts the agents most."""
    games = {
        _label(change, measure): [[each[INTACT], each[change], each[RANDOM]] for each in scores]
        for change in scores[0]
        if change not in (INTACT, RANDOM)
    }
    lines = {change: compare(pair, measure, played) for change, played in games.items()}
    shares = {change: list(map(merits_of, pair.agents, played)) for change, played in games.items()}
    deciding, among = _label(BROKEN, measure), 1
    if BROKEN not in scores[0]:
        deciding, among = max(lines, key=lambda change: abs(lines[change].difference)), len(lines)
    battery = tuple(
        Disturbed(change=change, agents=lines[change].agents)
        for change in dict.fromkeys([deciding, *lines])
    )
    measured = lines[deciding].model_copy(update={"battery": battery})
    faults = _unlike(shares) if pair.null else _frail(pair, measured, shares, among)
    if found := "; ".join(faults):
        raise UserError(f"{found}. Choose other agents, or {MORE_EVIDENCE}.")
    return measured


def _label(change: str, measure: Measure) -> str:
    if change != BROKEN:
        return change
    changes = ", ".join(f"{name} = {value}" for name, value in measure.changes.items())
    return f"the edit {measure.edit}" if measure.edit else changes or SCRAMBLED


def _frail(
    pair: Pair, measured: Measurement, shares: Mapping[str, list[Games]], among: int
) -> Iterator[str]:
    """`among` is the number of changes from which the deciding one was picked."""
    best = pair.agents.index(measured.robust or "")
    for change, by_agent in shares.items():
        kept = by_agent[best].mean()
        keeps = f"{measured.robust} keeps {kept:.0%} of its gain under '{change}'"
        was_picked = among > 1 and change == measured.battery[0].change
        if kept < LEAST_KEPT:
            yield f"{keeps}, and needs {LEAST_KEPT:.0%}"
        for at in set(range(len(by_agent))) - {best}:
            lead = by_agent[best] - by_agent[at]
            rival = f"{pair.agents[at]}'s {by_agent[at].mean():.0%}"
            if t_interval(lead, len(shares)).high < 0:
                yield f"{keeps}, measurably less than {rival}"
            elif was_picked and t_interval(lead, among).low <= 0:
                yield f"{keeps}, not measurably more than {rival}"


def _unlike(shares: Mapping[str, list[Games]]) -> Iterator[str]:
    for change, by_agent in shares.items():
        worst, *_, best = sorted(by_agent, key=lambda games: games.mean())
        if t_interval(best - worst, len(shares)).low > NULL_MARGIN:
            yield (
                f"it is declared null, but under '{change}' one agent keeps {best.mean():.0%} of "
                f"its gain and another {worst.mean():.0%}"
            )
