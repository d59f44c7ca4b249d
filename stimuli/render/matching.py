"""Choosing the stretches of play that trials show, so that neither side looks the better player."""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.agents.episode import Episode
from rightreason.stimuli.games.catalogue import FRAMES_PER_SECOND
from rightreason.stimuli.render.cast import Player, Stretch
from rightreason.stimuli.render.stages import Stages, pack, unpack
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


class Pick(NamedTuple):
    stretch: Stretch
    play: Play


@dataclass(frozen=True)
class Scout:
    """Play one game, and note for each decision what a viewer could see."""

    player: Player
    seed: int
    frames: int

    @property
    def identity(self) -> Any:
        return self.player.identity, self.seed, self.frames

    def __call__(self) -> bytes:
        episode = Episode(self.player.agent, self.seed, self.player.cue)
        rows, frames = [], 0
        lives = [episode.world.emulator.lives]
        for step in episode.play(film=True):
            rows.append(
                (len(step.film), step.reward, -1 if step.hint is None else step.hint, step.action)
            )
            lives.append(step.lives)
            if (frames := frames + len(step.film)) >= self.frames:
                break
        return pack(steps=np.array(rows, dtype=np.float64), lives=lives)


class Candidates(NamedTuple):
    """The stretches of one game that are long enough for a clip."""

    scout: Scout
    actions: bytes
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    looks: NDArray[np.float64]

    def pick(self, row: int) -> Pick:
        start, looks = int(self.starts[row]), self.looks[row]
        score, cued = looks[WON] - looks[LOST], self.scout.player.cue is not None
        play = Play(
            score_start=score[0],
            score_end=score[1],
            lives_start=looks[LIVES][0],
            lives_end=looks[LIVES][1],
            cue_flicker=round(looks[FLICKER], 4) if cued else None,
            cue_agreement=round(looks[AGREEMENT], 4) if cued else None,
        )
        actions = self.actions[: self.ends[row]]
        return Pick(Stretch(self.scout.player, self.scout.seed, start, actions), play)


def clip_frames(clips: Clips) -> int:
    """Emulator frames in a clip: an even number, because every second one is shown."""
    return 2 * round(clips.seconds * FRAMES_PER_SECOND / 2)


def _candidates(scout: Scout, trace: dict[str, Any], clips: Clips, start: int | None) -> Candidates:
    frames, rewards, hints, actions = trace["steps"].T
    hints = actions if scout.player.own_hints else hints

    def running(values: NDArray[Any]) -> NDArray[np.float64]:
        return np.concatenate([[0.0], np.cumsum(values)])

    time, latest = running(frames), clips.matching.latest_start * FRAMES_PER_SECOND
    if start is None:
        # A game's first second is spent drawing the field.
        starts = np.flatnonzero((time >= min(FRAMES_PER_SECOND, latest / 2)) & (time <= latest))
        starts = starts[:: len(starts) // MOST_STARTS + 1]
    else:
        starts = np.array([start] if start < len(time) else [], dtype=np.intp)
    ends = np.searchsorted(time, time[starts] + clip_frames(clips))
    starts, ends = starts[ends < len(time)], ends[ends < len(time)]
    # Pong shows both players' points, so points won and lost are matched apart.
    counters = (running(rewards.clip(min=0)), running(-rewards.clip(max=0)), trace["lives"])
    rates = (running(np.diff(hints, prepend=hints[0]) != 0), running(hints == actions))
    columns = [counter[at] for counter in counters for at in (starts, ends)]
    columns += [(rate[ends] - rate[starts]) / (ends - starts) for rate in rates]
    return Candidates(
        scout, actions.astype(np.uint8).tobytes(), starts, ends, np.stack(columns, axis=1)
    )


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


def _best(sides: list[list[Candidates]], rule: Matching) -> tuple[Pick, ...] | None:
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
            best = tuple(game.pick(int(row)) for game, row in zip(games, rows, strict=True))
            lowest = cost.min()
    return best


def matched(
    study: Study, stages: Stages, casts: dict[str, tuple[Player, ...]]
) -> dict[str, tuple[Pick, ...]]:
    """A stretch for each player of each trial. More games are played only where none match."""
    rule, picks = study.clips.matching, dict[str, tuple[Pick, ...]]()
    frames = round(rule.latest_start * FRAMES_PER_SECOND) + clip_frames(study.clips)
    games = min(FIRST_GAMES, rule.candidates)
    while open_ := [name for name in casts if name not in picks]:
        scouts = {
            name: [
                [Scout(player, seed_from(study.seed, name, side, n), frames) for n in range(games)]
                for side, player in enumerate(casts[name])
            ]
            for name in open_
        }
        every = [scout for sides in scouts.values() for side in sides for scout in side]
        stages.results(f"Matching play ({games} games a side)", every)
        for name, sides in scouts.items():
            found = [
                [_candidates(s, unpack(stages.path(s)), study.clips, None) for s in side]
                for side in sides
            ]
            if best := _best(found, rule):
                picks[name] = best
            elif games == rule.candidates:
                raise UserError(_no_match(name, found, study.clips))
        games = min(2 * games, rule.candidates)
    return picks


def _no_match(trial: str, sides: list[list[Candidates]], clips: Clips) -> str:
    for games in sides:
        if not any(len(game.starts) for game in games):
            return (
                f"Trial '{trial}': none of {len(games)} games of {games[0].scout.player.name} "
                f"lasts for a clip of {clips.seconds:g} seconds. Lower clips.seconds."
            )
    return (
        f"Trial '{trial}': in {len(sides[0])} games each, the two agents never have scores and "
        "lives as close as [clips.matching] asks. Raise its `candidates`, or loosen `score` or "
        "`lives` and accept that play may give the answer away."
    )


def chosen(study: Study, stages: Stages, trial: str, player: Player, moment: Moment) -> Pick:
    """The stretch that starts at a moment which the researcher chose."""
    preprocessing = player.agent.card.preprocessing
    # Serving a new life adds frames to a decision.
    longest = preprocessing.frame_skip[1] * (3 if preprocessing.fire_on_reset else 1)
    scout = Scout(player, moment.seed, moment.start * longest + clip_frames(study.clips))
    trace = unpack(*stages.results(f"Finding the moment for {trial}", [scout]))
    found = _candidates(scout, trace, study.clips, moment.start)
    if not len(found.starts):
        raise UserError(
            f"Trial '{trial}': {player.name}'s game with seed {moment.seed} ends at decision "
            f"{len(trace['steps'])}, too soon for a clip from {moment.start}. Start earlier."
        )
    return found.pick(0)
