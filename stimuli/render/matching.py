"""Choosing the stretches of play that trials show, so that neither side looks the better player."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.games.game import Game
from rightreason.stimuli.play.episode import Step
from rightreason.stimuli.play.stretch import Player, Stretch, trace
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.tasks.cache import Task, TaskCache
from rightreason.stimuli.video.writer import video_rate
from rightreason.study.base import seed_from
from rightreason.study.errors import UserError
from rightreason.study.provenance import Play
from rightreason.study.spec.stimuli import Clips, Matching
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Moment

FIRST_GAMES = 2
MOST_STARTS = 200
WON, LOST, LIVES = slice(0, 2), slice(2, 4), slice(4, 6)
FLICKER, AGREEMENT = 6, 7
"""The columns of `Candidates.looks`. Each slice holds the value at the start and at the end."""


class Footage(NamedTuple):
    """What one clip shows."""

    stretch: Stretch
    play: Play


def trace_game(player: Player, seed: int, frames: int, start: int = 0) -> Arrays:
    """Play one game to its end, or until `frames` have passed since decision `start`."""
    episode = player.start(seed)
    lives = episode.world.lives

    def steps() -> Iterator[Step]:
        left = frames
        for step in episode.play():
            yield step
            if step.index >= start and (left := left - step.frames) <= 0:
                return

    return trace(steps()) | {"first_lives": lives}


class Candidates(NamedTuple):
    """The stretches of one game that are long enough for a clip."""

    game: Stretch
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    looks: NDArray[np.float64]

    def footage(self, row: int) -> Footage:
        start, looks = int(self.starts[row]), self.looks[row]
        score, cued = looks[WON] - looks[LOST], self.game.player.cue is not None
        play = Play(
            score_start=score[0],
            score_end=score[1],
            lives_start=looks[LIVES][0],
            lives_end=looks[LIVES][1],
            cue_flicker=round(looks[FLICKER], 4) if cued else None,
            cue_agreement=round(looks[AGREEMENT], 4) if cued else None,
        )
        return Footage(self.game.part(start, int(self.ends[row]) - start), play)


def clip_frames(clips: Clips, game: Game) -> int:
    """The game's frames in a clip, of which a whole number are shown."""
    return game.stride * max(round(clips.seconds * video_rate(game)), 1)


def _candidates(
    player: Player, seed: int, traced: Arrays, clips: Clips, start: int | None = None
) -> Candidates:
    rewards, actions, rate = traced["reward"], traced["action"], player.agent.game.frame_rate
    hints = actions if player.own_hints else traced["hint"]

    def running(values: NDArray[Any]) -> NDArray[np.float64]:
        return np.concatenate([[0.0], np.cumsum(values)])

    time, latest = running(traced["frames"]), clips.matching.latest_start * rate
    if start is None:
        # A game's first second is spent drawing the field.
        starts = np.flatnonzero((time >= min(rate, latest / 2)) & (time <= latest))
        starts = starts[:: len(starts) // MOST_STARTS + 1]
    else:
        starts = np.array([start] if start < len(time) else [], dtype=np.intp)
    ends = np.searchsorted(time, time[starts] + clip_frames(clips, player.agent.game))
    starts, ends = starts[ends < len(time)], ends[ends < len(time)]
    # Pong shows both players' points, so points won and lost are matched apart.
    lives = np.r_[traced["first_lives"], traced["lives"]]
    counters = (running(rewards.clip(min=0)), running(-rewards.clip(max=0)), lives)
    rates = (running(np.diff(hints, prepend=hints[0]) != 0), running(hints == actions))
    columns = [counter[at] for counter in counters for at in (starts, ends)]
    columns += [(rate[ends] - rate[starts]) / (ends - starts) for rate in rates]
    return Candidates(Stretch.of(player, seed, traced), starts, ends, np.stack(columns, axis=1))


def _mismatch(a: NDArray[Any], b: NDArray[Any], rule: Matching) -> NDArray[np.float64]:
    """How unlike each stretch of `a` looks to each of `b`: infinite where the rule is broken."""
    gap, larger = abs(a[:, None] - b[None]), np.maximum(a[:, None], b[None])
    allowed = np.maximum(rule.score, rule.score_share * larger[..., :4])
    broken = (gap[..., :4] > allowed).any(-1) | (gap[..., LIVES] > rule.lives).any(-1)
    cost = (gap[..., :4] / (allowed + 1)).sum(-1) + gap[..., LIVES].sum(-1)
    cost += 5 * (gap[..., FLICKER] + gap[..., AGREEMENT]) + _idle(a)[:, None] + _idle(b)[None]
    return np.where(broken, np.inf, cost)


def _idle(looks: NDArray[Any]) -> NDArray[np.bool_]:
    """Two agents that do nothing would match perfectly."""
    return np.diff(looks[:, WON])[:, 0] + np.diff(looks[:, LOST])[:, 0] == 0


def _best(sides: list[list[Candidates]], rule: Matching) -> tuple[Footage, ...] | None:
    best, lowest = None, np.inf
    for games in product(*sides):
        if not all(len(game.starts) for game in games):
            continue
        if len(games) == 2:
            cost = _mismatch(games[0].looks, games[1].looks, rule)
        else:
            middle = abs(np.linspace(-0.5, 0.5, len(games[0].starts)))
            cost = _idle(games[0].looks) + middle
        if cost.min() < lowest:
            rows = np.unravel_index(cost.argmin(), cost.shape)
            best = tuple(game.footage(int(row)) for game, row in zip(games, rows, strict=True))
            lowest = cost.min()
    return best


def matched(
    study: Study, cache: TaskCache, casts: Mapping[str, tuple[Player, ...]]
) -> dict[str, tuple[Footage, ...]]:
    """A stretch for each player of each trial. More games are played only where none match."""
    clips, rule, footage = study.clips, study.clips.matching, dict[str, tuple[Footage, ...]]()

    def task(player: Player, seed: int) -> Task:
        game = player.agent.game
        frames = round(rule.latest_start * game.frame_rate) + clip_frames(clips, game)
        return partial(trace_game, replace(player, own_hints=False), seed, frames)

    games = min(FIRST_GAMES, rule.candidates)
    while unmatched := [name for name in casts if name not in footage]:
        tasks = {
            (name, side, seed): task(player, seed)
            for name in unmatched
            for side, player in enumerate(casts[name])
            for seed in (seed_from(study.seed, name, side, game) for game in range(games))
        }
        traces = cache.results(f"Matching play ({games} games a side)", tasks)
        for name, played in groupby(traces.items(), lambda item: item[0][0]):
            sides: list[list[Candidates]] = [[] for _ in casts[name]]
            for (_, side, seed), traced in played:
                sides[side].append(_candidates(casts[name][side], seed, traced.load(), clips))
            if best := _best(sides, rule):
                footage[name] = best
            elif games == rule.candidates:
                raise UserError(_no_match(name, sides, clips))
        games = min(2 * games, rule.candidates)
    return footage


def _no_match(trial: str, sides: list[list[Candidates]], clips: Clips) -> str:
    for games in sides:
        if not any(len(game.starts) for game in games):
            return (
                f"Trial '{trial}': none of {len(games)} games of {games[0].game.player.name} "
                f"lasts for a clip of {clips.seconds:g} seconds. Lower clips.seconds."
            )
    return (
        f"Trial '{trial}': in {len(sides[0])} games each, the two agents never have scores and "
        "lives as close as [clips.matching] asks. Raise its `candidates`, or loosen `score` or "
        "`lives` and accept that play may give the answer away."
    )


def chosen(study: Study, cache: TaskCache, trial: str, player: Player, moment: Moment) -> Footage:
    """The stretch that starts at a moment which the researcher chose."""
    frames = clip_frames(study.clips, player.agent.game)
    task = partial(trace_game, player, moment.seed, frames, moment.start)
    traced = cache.result(f"Finding the moment for {trial}", task).load()
    candidates = _candidates(player, moment.seed, traced, study.clips, moment.start)
    if not len(candidates.starts):
        raise UserError(
            f"Trial '{trial}': {player.name}'s game with seed {moment.seed} ends at decision "
            f"{candidates.game.steps}, too soon for a clip from {moment.start}. Start earlier."
        )
    return candidates.footage(0)
