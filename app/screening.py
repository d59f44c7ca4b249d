"""`screen`: look for the answer key in what participants get, before anyone is paid."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from rightreason.analysis.screening import Example, largest_family, screen_view, verdict
from rightreason.stimuli.explanations.saliency.catalogue import METHODS, method_name
from rightreason.stimuli.render.extra_trials import render_further, with_more_trials
from rightreason.stimuli.render.pipeline import CACHE
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.stimuli.tasks.workers import workers
from rightreason.stimuli.video.appearance import appearance
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.manifest import CLIPS, Manifest, Rendered, load_manifest, verify_clips
from rightreason.study.progress import Progress, silent
from rightreason.study.spec.stimuli import PLAIN
from rightreason.study.spec.study import Study

USUAL_TRIALS, MOST_TRIALS = 8, 200
BLIND_SUMMARIES = ("random", "first")
NOTICE = "These results are a model's. They do not stand in for people's."


def screen(
    folder: Path,
    *,
    trials: int = USUAL_TRIALS,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Let a small model look for the key in each view of a rendered study.

    Args:
        folder: The study's folder.
        trials: If the study has fewer scored trials, render further ones of its agents.
        jobs: Worker processes.
        scheduler: A Dask scheduler's address.
        progress: Called with `(task, done, total)`.

    Returns:
        Under "views", each one's `accuracy`, `low`, `high`, `chance`, `verdict` and what it `used`.

    Example:
        >>> rightreason.screen("paid-study")["views"]["plain"]["accuracy"]
        0.5
    """
    if not 0 <= trials <= MOST_TRIALS:
        raise UserError(f"--trials must be from 0 to {MOST_TRIALS}.")
    home = folder = Path(folder)
    study = load_study(folder)
    verify_clips(folder, manifest := load_manifest(folder), study)
    with workers(jobs, scheduler) as run:
        cache = TaskCache(folder / CACHE, run, progress)
        if larger := with_more_trials(study, trials):
            home, study = folder / CACHE / "screen", larger
            manifest = render_further(folder, study, home, cache)
        keyed = list(_keyed(study, manifest))
        names = {name for *_, sides in keyed for side in sides for name in side.clips.values()}
        tasks = {
            name: partial(appearance, (home / CLIPS / name).read_bytes(), Path(name).suffix)
            for name in sorted(names)
        }
        looks = {
            name: dict(zip(found["names"].tolist(), found["values"], strict=True))
            | {"width": manifest.clips[name].width, "height": manifest.clips[name].height}
            for name, found in cache.results("Looking at the clips", tasks).items()
        }
    examples = defaultdict(list)
    for pair, key, sides in keyed:
        for view in sides[0].clips:
            examples[view].append(Example(pair, [_seen(side, view, looks) for side in sides], key))
    families = {view: largest_family(found) for view, found in examples.items()}
    usable = {view: family for view, family in families.items() if _can_be_tested(family)}
    if not usable:
        raise UserError(
            "No view has two trials with keys that could differ, so there is nothing to learn "
            "from. Add scored trials."
        )
    views = {}
    for view, family in usable.items():
        result = screen_view(family)
        word, sentence = verdict(result, is_explanation=_explains(study, view))
        views[view] = result | {"verdict": word, "message": sentence}
    return {
        "format": 1,
        "notice": NOTICE,
        "views": views,
        "skipped": sorted(examples.keys() - views.keys()),
    }


def _explains(study: Study, name: str) -> bool:
    """Whether the view shows anything of the agent's reasons. The others are controls."""
    view = study.view(name)
    if name == PLAIN or view.sham:
        return False
    if not (view.overlay or view.summary):  # Of a researcher's own files.
        return True
    is_baseline = (
        view.method and ":" not in view.method and METHODS[method_name(view.method)].baseline
    )
    draws = view.overlay and not is_baseline
    return bool(draws or view.summary not in (None, *BLIND_SUMMARIES))


def _keyed(study: Study, manifest: Manifest) -> Iterator[tuple[str | None, str, list[Rendered]]]:
    """Each trial's pair, its first key that names one answer, and its stimuli in a fixed order."""
    for trial in study.trials:
        for entry in (manifest.trials[name] for name in trial.ids if name in manifest.trials):
            sides = sorted(entry.stimuli, key=lambda each: each.agent or each.role)
            roles = [side.role for side in sides]
            keys = [entry.key, *entry.keys.values(), *trial.keys.values()]
            answers = [str(key) for key in keys if isinstance(key, str | int) and not entry.null]
            if len(sides) > 1:
                answers = [str(roles.index(key)) for key in answers if key in roles]
            if answers:
                yield entry.pair, answers[0], sides


def _seen(side: Rendered, view: str, looks: Mapping[str, dict[str, float]]) -> dict[str, float]:
    caption = side.captions.get(view, "")
    words = {f"the word '{word}'": 1.0 for word in re.findall(r"\w+", caption.casefold())}
    return looks[side.clips[view]] | words | {"length of the caption": len(caption)}


def _can_be_tested(examples: list[Example]) -> bool:
    is_single = len(examples[0].stimuli) == 1
    return len({each.key for each in examples} if is_single else examples) > 1
