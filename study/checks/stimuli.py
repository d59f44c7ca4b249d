"""Problems with views and agent pairs that can be seen without any agent."""

from rightreason.study.checks.problem import Problem, Problems, repeated, unknown
from rightreason.study.spec.stimuli import PLAIN, Measure
from rightreason.study.spec.study import Study


def stimulus_problems(study: Study) -> Problems:
    yield from repeated("pairs", (pair.name for pair in study.pairs))
    for name, view in study.views.items():
        if view.method and view.arrays:
            yield Problem(f"views.{name}", "give either `method` or `arrays`.")
        if name == PLAIN and (view.method or view.arrays or view.sham):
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


def _measure(key: str, measure: Measure) -> Problems:
    for part, needed in (
        ("level", "noise" in measure.kind),
        ("edit", measure.kind == "intervention"),
        ("changes", measure.kind == "shift"),
    ):
        if needed and not getattr(measure, part):
            yield Problem(f"{key}.{part}", f"is missing. The kind '{measure.kind}' needs it.")
        if not needed and getattr(measure, part):
            yield Problem(f"{key}.{part}", f"the kind '{measure.kind}' takes none. Remove it.")
