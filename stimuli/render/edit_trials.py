"""Trials that end on an edit. The key is whether the agent, as measured, copes with it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from rightreason.stimuli.agents.episode import Episode
from rightreason.stimuli.audit.catalogue import NamedEdit, find_edit
from rightreason.stimuli.audit.coping import BRANCHES, HORIZON_SECONDS, clear_moment, show_edit
from rightreason.stimuli.audit.scene import Refused
from rightreason.stimuli.games.catalogue import FRAMES_PER_SECOND
from rightreason.stimuli.games.emulator import Screen
from rightreason.stimuli.render.cast import Player, Stretch
from rightreason.stimuli.render.matching import Pick, clip_frames
from rightreason.stimuli.render.stages import Stages, pack, unpack
from rightreason.stimuli.task_cache import identity
from rightreason.study.base import seed_from, shuffled
from rightreason.study.errors import UserError
from rightreason.study.manifest import TrialKey
from rightreason.study.provenance import Outcome, Play
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import OUTCOMES, Trial

COPES, FAILS = OUTCOMES
EDIT_SECONDS = 3
MOST_ROUNDS = 20
GUESSABLE = 0.75


@dataclass(frozen=True)
class EditShown:
    """The still that follows a stretch."""

    stretch: Stretch
    edit: NamedEdit

    @property
    def identity(self) -> Any:
        return identity(self.edit), EDIT_SECONDS

    def screens(self) -> Iterator[Screen]:
        player, seed = self.stretch.player, self.stretch.seed
        episode = Episode(player.agent, seed, player.cue)
        for action in self.stretch.actions:
            episode.step(action)
        return show_edit(episode, self.edit, seed, EDIT_SECONDS * FRAMES_PER_SECOND)


class EditTrial(NamedTuple):
    pick: Pick
    ending: EditShown
    key: str
    outcome: Outcome


@dataclass(frozen=True)
class Attempt:
    """Look for a clear outcome in one game."""

    player: Player
    edit: NamedEdit
    seed: int
    frames: int

    @property
    def identity(self) -> Any:
        return self.player.identity, identity(self.edit), self.seed, self.frames

    def __call__(self) -> bytes:
        agent, cue = self.player.agent, self.player.cue
        lead_in = (self.frames + FRAMES_PER_SECOND) // agent.card.preprocessing.frame_skip[0] + 1
        try:
            moment = clear_moment(agent, self.edit, self.seed, lead_in, cue)
        except Refused as refusal:
            return pack(lacking=f"refused: {refusal}")
        if moment is None:
            return pack(lacking="unclear")
        steps = Episode(agent, self.seed, cue).play(moment.step, film=True)
        return pack(
            steps=[(len(step.film), step.action, step.score, step.lives) for step in steps],
            survived=(moment.survived, moment.survived_unedited),
            key=COPES if moment.copes else FAILS,
        )

    def trial(self, result: Mapping[str, Any]) -> EditTrial:
        frames, actions, scores, lives = result["steps"].T
        start = len(frames) - 1 - int(np.searchsorted(frames[::-1].cumsum(), self.frames))
        stretch = Stretch(self.player, self.seed, start, actions.astype(np.uint8).tobytes())
        play = Play(
            score_start=scores[start - 1],
            score_end=scores[-1],
            lives_start=lives[start - 1],
            lives_end=lives[-1],
        )
        measured = {
            "branches": BRANCHES,
            "seconds": HORIZON_SECONDS,
            "survived": result["survived"][0],
            "survived_unedited": result["survived"][1],
        }
        outcome = Outcome(edit=self.edit.name, description=self.edit.description, measured=measured)
        ending = EditShown(stretch, self.edit)
        return EditTrial(Pick(stretch, play), ending, str(result["key"]), outcome)


def edit_trials(
    study: Study, stages: Stages, players: Mapping[str, Player]
) -> dict[str, EditTrial]:
    """By trial id. Of the trials that are shown in the same blocks, half have each key."""
    groups: dict[tuple[str, ...], list[Trial]] = defaultdict(list)
    for trial in study.trials:
        blocks = tuple(block.name for block in study.blocks if trial in study.trials_in(block))
        if trial.edits and blocks:
            groups[blocks].append(trial)
    found: dict[str, EditTrial] = {}
    for trials in groups.values():
        found |= _search(study, stages, trials, players)
    return found


def _attempts(study: Study, folder: Path, trial: Trial, player: Player, n: int) -> list[Attempt]:
    edits = [find_edit(edit, player.agent.card, folder) for edit in trial.edits]
    frames = clip_frames(study.clips)
    return [
        Attempt(player, edits[game % len(edits)], seed_from(study.seed, trial.id, game), frames)
        for game in range(n * max(trial.count, len(edits)))
    ]


def _search(
    study: Study, stages: Stages, trials: list[Trial], players: Mapping[str, Player]
) -> dict[str, EditTrial]:
    rounds: Counter[str] = Counter()
    lacking = trials
    for round_ in range(1, MOST_ROUNDS + 1):
        rounds.update(trial.id for trial in lacking)
        attempts = [
            _attempts(study, stages.folder, trial, players[trial.agent or ""], rounds[trial.id])
            for trial in trials
        ]
        every = [attempt for some in attempts for attempt in some]
        stages.results(f"Looking for clear outcomes (round {round_})", every)
        results = [[(each, unpack(stages.path(each))) for each in some] for some in attempts]
        pools = [[each.trial(got) for each, got in some if "key" in got] for some in results]
        if chosen := balanced(pools, [trial.count for trial in trials]):
            return {
                name: each
                for trial, some in zip(trials, chosen, strict=True)
                for name, each in zip(trial.ids, shuffled(some, study.seed, trial.id), strict=True)
            }
        # More games for whoever has too few clear outcomes, or else for all.
        lacking = [
            t for t, pool in zip(trials, pools, strict=True) if len(pool) < t.count
        ] or trials
    lines = [
        "Too few edits have a clear outcome for the agents to cope in half the trials and fail in "
        "half. Add edits or agents that give the missing outcome. Games tried:"
    ]
    for trial, tried in zip(trials, results, strict=True):
        counts = Counter(
            (each.edit.name, str(got.get("key", got.get("lacking")))) for each, got in tried
        )
        lines += [f"  {trial.id}, {edit}: {n} {how}" for (edit, how), n in sorted(counts.items())]
    raise UserError("\n".join(lines))


def balanced(
    pools: Sequence[Sequence[EditTrial]], counts: Sequence[int]
) -> list[list[EditTrial]] | None:
    """`counts` from the pools, half with each key, so that the edit says little about the key."""
    every = [(at, trial) for at, pool in enumerate(pools) for trial in pool]
    if not every:
        return None
    edits = sorted({trial.outcome.edit for _, trial in every})
    signs = np.array([1 if trial.key == COPES else -1 for _, trial in every])
    of_pool = np.array([[at == pool for at, _ in every] for pool in range(len(pools))], dtype=int)
    of_edit = signs * np.array([[t.outcome.edit == edit for _, t in every] for edit in edits])
    # After one choice per candidate comes one variable per edit: the size of its imbalance.
    slack, odd = np.eye(len(edits)), sum(counts) % 2
    constraints = [
        LinearConstraint(np.pad(of_pool, ((0, 0), (0, len(edits)))), counts, counts),
        LinearConstraint(np.pad(signs, (0, len(edits))), -odd, odd),
        LinearConstraint(np.block([[of_edit, slack], [-of_edit, slack]]), 0),
    ]
    earliest = np.sqrt(np.arange(len(every))) / len(every) ** 2
    cost = np.r_[earliest, np.ones(len(edits))]
    bounds = Bounds(0, np.r_[np.ones(len(every)), np.full(len(edits), np.inf)])
    best = milp(cost, constraints=constraints, integrality=np.ones(len(cost)), bounds=bounds)
    if not best.success:
        return None
    taken = [each for each, choice in zip(every, best.x, strict=False) if choice > 0.5]
    return [[trial for at, trial in taken if at == pool] for pool in range(len(pools))]


def telling_edits(trials: Mapping[str, TrialKey]) -> Iterator[str]:
    """A warning if participants could do well from the edit alone, without seeing the agent."""
    counts = Counter((trial.outcome.edit, trial.key) for trial in trials.values() if trial.outcome)
    edits = {edit for edit, _ in counts}
    right = sum(max(counts[edit, COPES], counts[edit, FAILS]) for edit in edits)
    if right > GUESSABLE * counts.total():
        yield (
            f"The edit alone predicts the key in {right} of {counts.total()} trials. Use edits "
            "that some agents cope with and others do not."
        )
