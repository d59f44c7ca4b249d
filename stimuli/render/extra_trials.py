"""More trials of a study's agents, which no participant will meet."""

from math import ceil
from pathlib import Path
from typing import get_args

from rightreason.stimuli.render.check import load_study_players
from rightreason.stimuli.render.continuing import as_rendered, last_manifest, with_clips
from rightreason.stimuli.render.pipeline import render_into
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.study.manifest import Manifest
from rightreason.study.spec.stimuli import Leak
from rightreason.study.spec.study import Study


def with_more_trials(study: Study, wanted: int) -> Study | None:
    """None if it has so many that are scored, or has none that `render` chooses by itself."""
    shown = study.views_by_trial().keys() & study.scored_trials()
    scored = [trial for trial in study.trials if trial.id in shown and not study.is_null(trial)]
    free = [trial.id for trial in scored if trial.is_filmed and not trial.moments]
    missing = wanted - sum(trial.count for trial in scored)
    if missing <= 0 or not free:
        return None
    more = {name: ceil(missing / len(free)) for name in free}
    trials = (t.model_copy(update={"count": t.count + more.get(t.id, 0)}) for t in study.trials)
    return study.model_copy(update={"trials": tuple(trials)})


def render_further(folder: Path, study: Study, out: Path, cache: TaskCache) -> Manifest:
    """As the study's own clips were made. What these leak is for `screen` to say."""
    written, players = load_study_players(folder)
    clips = as_rendered(written, last_manifest(folder)).clips
    study = with_clips(study.model_copy(update={"clips": clips}), accept_leaks=get_args(Leak))
    return render_into(out, study, folder, players, cache).manifest
