"""Participants must be able to read whatever is written into their clips."""

import json
from collections.abc import Iterator, Mapping

from rightreason.stimuli.explanations.labels import (
    PART_TITLES,
    for_participants,
    labels_of,
    missing_entry,
)
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.render.cast import possible_donors
from rightreason.study.errors import UserError
from rightreason.study.problem import Problem, Problems
from rightreason.study.spec.study import Study

LABELS_KEY = "clips.labels"


def label_problems(study: Study, players: Mapping[str, Player]) -> Problems:
    labels, drawn = study.clips.labels, list(dict.fromkeys(_drawn(study, players)))
    missing = dict.fromkeys(filter(None, (missing_entry(label, labels) for label in drawn)))
    if missing and study.language.lower().partition("-")[0] != "en":
        lines = "".join(f"\n{json.dumps(label)} = {json.dumps(label)}" for label in missing)
        yield Problem(
            LABELS_KEY,
            f"the study is in '{study.language}', and these words are drawn into its clips. Add "
            f"the lines under [{LABELS_KEY}], and translate their right sides:{lines}",
        )
    try:
        for_participants(drawn, labels)
    except UserError as error:
        yield Problem(LABELS_KEY, str(error))


def _drawn(study: Study, players: Mapping[str, Player]) -> Iterator[str]:
    """Agents that have not been loaded are left for `render` to check."""
    views = study.views_by_trial()
    for trial in study.trials:
        cast = [players[name] for name in study.agents_of(trial) if name in players]
        met = [study.view(name) for name in views.get(trial.id, ())]
        if trial.is_stopped and any(view.summary for view in met):
            yield from PART_TITLES
        for view in met if cast else ():
            lends = view.needs_donor and (not trial.donor or trial.donor in players)
            for player in cast + (possible_donors(trial, cast, players) if lends else []):
                yield from labels_of(view, player.agent)
