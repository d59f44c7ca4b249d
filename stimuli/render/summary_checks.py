"""Participants must have time to follow each moment of a summary."""

import math
from collections.abc import Mapping

from rightreason.stimuli.games.game import Game
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.video.breaks import BREAK_SECONDS, break_frames
from rightreason.stimuli.video.writer import video_rate
from rightreason.study.problem import Problem, Problems
from rightreason.study.spec.study import Study

LEAST_SECONDS, LEAST_DECISIONS = 1, 2
"""Of a moment."""


def summary_problems(study: Study, players: Mapping[str, Player]) -> Problems:
    """A lone moment lasts as long as any clip. An agent not yet loaded may need longer."""
    views, count = study.views_by_trial(), study.clips.summary.count
    needed = [
        _least_seconds(count, players[name].agent.game if name in players else None)
        for trial in (study.trials if count > 1 else ())
        if any(v.summary and not v.gallery for v in map(study.view, views.get(trial.id, ())))
        for name in study.agents_of(trial)
    ]
    if (least := round(max(needed, default=0), 6)) > study.clips.seconds:
        yield Problem(
            "clips.seconds",
            f"is too short to follow a summary with count = {count}. Set it to at least "
            f"{math.ceil(least)}, or lower clips.summary.count.",
        )


def _least_seconds(count: int, game: Game | None) -> float:
    if game is None:
        return count * LEAST_SECONDS + (count - 1) * BREAK_SECONDS
    rate = video_rate(game)
    each = max(LEAST_SECONDS * rate, LEAST_DECISIONS * game.frames_a_decision / game.stride)
    return (count * math.ceil(each) + (count - 1) * break_frames(game)) / rate
