"""Problems with views and agent pairs that can be seen without any agent."""

from typing import get_args

from rightreason.study.problem import Problem, Problems, repeated, unknown
from rightreason.study.spec.stimuli import BESIDE, PLAIN, Measure, SummaryMethod, View
from rightreason.study.spec.study import Study


def stimulus_problems(study: Study) -> Problems:
    yield from repeated("pairs", (pair.name for pair in study.pairs))
    for name, view in study.views.items():
        yield from _view(f"views.{name}", view)
        if name == PLAIN and (view.overlay or view.summary or view.sham):
            yield Problem(f"views.{name}", "has no overlay. Give this view another name.")
        yield from repeated(f"views.{name}.heads", view.heads)
    yield from _measure("measure", study.measure)
    for pair in study.pairs:
        if pair.measure:
            yield from _measure(f"pairs[{pair.name}].measure", pair.measure)
        if len(set(pair.agents)) < len(pair.agents) and not pair.null:
            yield Problem(f"pairs[{pair.name}].agents", "are the same agent. Set null = true.")
        if pair.key and (pair.null or pair.measure):
            yield Problem(f"pairs[{pair.name}].key", "give one of `key`, `measure` and `null`.")
        yield from unknown(f"pairs[{pair.name}].key", "agent in it called", [pair.key], pair.agents)


def _view(key: str, view: View) -> Problems:
    if view.colours and view.overlay != "saliency":
        message = f"draws no saliency, so {{{view.colours[0]}}} has no colour. Write it in words."
        yield Problem(key, message)
    if view.method and view.arrays:
        yield Problem(key, "give either `method` or `arrays`.")
    if not view.summary and (view.kind == "summary" or view.gallery):
        yield Problem(
            f"{key}.summary", f"is missing. Choose from: {', '.join(get_args(SummaryMethod))}."
        )
    if view.gallery and view.kind in BESIDE:
        yield Problem(f"{key}.gallery", f"the kind '{view.kind}' must play. Remove it.")
    if view.kind == "own" and ".py:" not in (view.method or "").lower():
        yield Problem(f"{key}.method", 'give your own explanation as "file.py:function".')
    takes = {
        "saliency": {"method", "arrays", "heads", "signed"},
        "own": {"method"},
        "counterfactual": {"edits"},
    }
    allowed = takes.get("saliency" if view.kind == "summary" else view.kind, set())
    for part in ("method", "arrays", "heads", "signed", "edits"):
        if part not in allowed and getattr(view, part) != getattr(View(), part):
            yield Problem(f"{key}.{part}", f"the kind '{view.kind}' takes none. Remove it.")


def _measure(key: str, measure: Measure) -> Problems:
    if measure.kind == "battery":
        if measure.edit and measure.changes:
            yield Problem(key, "give either `edit` or `changes`.")
        return
    for part, needed in (
        ("level", "noise" in measure.kind),
        ("edit", measure.kind == "intervention"),
        ("changes", measure.kind == "shift"),
    ):
        if needed and not getattr(measure, part):
            yield Problem(f"{key}.{part}", f"is missing. The kind '{measure.kind}' needs it.")
        if not needed and getattr(measure, part):
            yield Problem(f"{key}.{part}", f"the kind '{measure.kind}' takes none. Remove it.")
