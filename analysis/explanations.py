"""What each of a study's views shows, for the methods paragraph and the preregistration."""

from rightreason.study.manifest import Manifest
from rightreason.study.spec.study import Study


def describe_view(study: Study, manifest: Manifest, name: str) -> str | None:
    """What is added to the plain stimulus, as a noun phrase. None if nothing is."""
    view = study.view(name)
    if not (view.method or view.arrays):
        own = any(name in each.views for trial in study.trials for each in trial.stimuli)
        return "the researcher's own files" if own else None
    maps = f"{view.method} saliency" if view.method else "precomputed saliency"
    return f"sham {maps}, from unrelated play" if view.sham else maps
