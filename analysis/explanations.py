"""What each of a study's views shows, for the methods paragraph and the preregistration."""

from rightreason.study.manifest import Manifest
from rightreason.study.provenance import Overlay
from rightreason.study.spec.stimuli import View
from rightreason.study.spec.study import Study

MOMENTS = {
    "highlights": "of the highest importance (HIGHLIGHTS)",
    "highlights-div": "of high importance and unlike each other (HIGHLIGHTS-DIV)",
    "critical": "of the highest criticality (critical states)",
    "disagreements": "at which the two agents chose different actions (DISAGREEMENTS)",
    "random": "drawn at random",
    "first": "from the start of play",
}
BARS = {
    "probabilities": "each action's probability",
    "q-values": "each action's Q-value",
    "actions": "the action taken",
}
FORMS = {"text": "a text", "picture": "a picture", "frames": "frames", "screens": "frames"}


def describe_view(study: Study, manifest: Manifest, name: str) -> str | None:
    """What is added to the plain stimulus, as a noun phrase. None if nothing is."""
    view = study.view(name)
    if not (view.overlay or view.summary):
        own = any(name in each.views for trial in study.trials for each in trial.stimuli)
        return "the researcher's own files" if own else None
    stimuli = (each for trial in manifest.trials.values() for each in trial.stimuli)
    clips = (manifest.clips[each.clips[name]] for each in stimuli if name in each.clips)
    drawn = view.overlay and _drawn(view, [clip.overlay for clip in clips if clip.overlay])
    if not view.summary:
        return drawn
    return _summary(study, view) + (f", with {drawn}" if drawn else "")


def _summary(study: Study, view: View) -> str:
    settings, is_sham = study.clips.summary, view.sham and not view.overlay
    form = "gallery of stills" if view.gallery else "video summary"
    moments = f"{settings.count} moment{'s' * (settings.count > 1)}"
    how = MOMENTS["random" if is_sham else view.summary or ""]
    return f"a {'sham ' * is_sham}{form} of {moments} {how}"


def _drawn(view: View, overlays: list[Overlay]) -> str:
    if view.overlay == "counterfactual":
        if view.sham:
            return (
                "sham counterfactual states, whose edits and changed actions came from another "
                "agent's unrelated play"
            )
        return (
            "counterfactual states, each the smallest of the edits tried that changed the "
            "agent's action when it was run"
        )
    if view.overlay == "action-values":
        what = " or ".join(BARS[each] for each in BARS if each in {o.method for o in overlays})
        stacked = any(overlay.details.get("components") for overlay in overlays)
        real = f"bars of {what or 'action values'}{' stacked by reward component' * stacked}"
    elif view.overlay == "own":
        form = FORMS.get(str(overlays[0].details.get("form"))) if overlays else None
        real = f"explanations from the researcher's function {view.method}" + (
            f", as {form}" if form else ""
        )
    else:
        real = f"{view.method} saliency" if view.method else "precomputed saliency"
    return f"sham {real}, from unrelated play" if view.sham else real
