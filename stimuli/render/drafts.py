"""A draft: a few short trials of each sort, which stand in for all, with keys that mean nothing."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from itertools import cycle
from typing import get_args

from rightreason.stimuli.play.player import Player
from rightreason.stimuli.render.continuing import with_clips
from rightreason.study.base import digest
from rightreason.study.manifest import TrialKey
from rightreason.study.spec.stimuli import Leak
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import SURVEY_KEYS, Trial

SECONDS, MOMENTS, GAMES, MAX_STEPS = 3, 2, 2, 400
OF_A_SORT = 2
"""Trials that are filmed."""


class _Draft(Study):
    is_draft = True


def _sorts(study: Study, players: Mapping[str, Player]) -> list[list[Trial]]:
    """The filmed trials, in groups that differ only in who plays, and in what the page says."""
    views, continued = study.views_by_trial(), study.feedback_trials()
    sorts: dict[Hashable, list[Trial]] = defaultdict(list)
    for trial in (trial for trial in study.trials if trial.is_filmed and trial.id in views):
        unlike = {"id", "pair", "agent", "rival", "donor", "count", "moments", *SURVEY_KEYS}
        games = [players[name].agent.card.game for name in study.agents_of(trial)]
        settings = trial.model_dump(mode="json", exclude=unlike)
        sort = digest(settings, games, views[trial.id], study.offered(trial), trial.id in continued)
        sorts[sort].append(trial)
    return list(sorts.values())


def _filmed(study: Study, sort: list[Trial]) -> list[Trial]:
    most, filmed = max(OF_A_SORT // len(sort), 1), []
    for trial in sort[:OF_A_SORT]:
        unmeasured: dict[str, object] = {"predict": {}} if trial.pair_in(study.pairs) else {}
        changed = {"count": min(trial.count, most), **unmeasured}
        filmed.append(trial.in_draft().model_copy(update=changed))
    return filmed


def cut_down(study: Study, players: Mapping[str, Player]) -> Study:
    """What a draft films."""
    clips, summary = study.clips, study.clips.summary
    count, seconds = min(summary.count, MOMENTS), min(clips.seconds, SECONDS)
    if any(view.summary for view in study.views.values()):
        seconds = clips.seconds * count / summary.count  # A moment keeps its length.
    games, steps = min(summary.episodes, GAMES), min(summary.max_steps, MAX_STEPS)
    soon = {"latest_start": min(clips.matching.latest_start, SECONDS), "score": 1e9, "lives": 999}
    shorter = with_clips(
        study,
        seconds=seconds,
        draft=True,
        accept_leaks=get_args(Leak),
        matching=clips.matching.model_copy(update=soon),
        summary=summary.model_copy(update={"count": count, "episodes": games, "max_steps": steps}),
    )
    trials = (trial for sort in _sorts(study, players) for trial in _filmed(study, sort))
    pairs = (pair.model_copy(update={"key": pair.key or pair.agents[0]}) for pair in study.pairs)
    changed = {"trials": tuple(trials), "pairs": tuple(pairs)}
    return _Draft.model_construct(**vars(shorter)).model_copy(update=changed)


def stood_in(
    study: Study, players: Mapping[str, Player], made: Mapping[str, TrialKey]
) -> dict[str, TrialKey]:
    """An entry for each of the study's filmed trials, from those that `cut_down` gave."""
    entries = {}
    for sort in _sorts(study, players):
        own = {trial.id: trial.ids for trial in _filmed(study, sort)}
        others = cycle([name for names in own.values() for name in names])
        for trial in sort:
            sources = cycle(own[trial.id]) if trial.id in own else others
            for name, source in zip(trial.ids, sources, strict=False):
                entry = made[source]
                keys = dict.fromkeys(trial.predict, entry.key) | entry.keys
                entries[name] = entry.model_copy(update={"pair": trial.group, "keys": keys})
    return entries
