"""Problems with views and agent pairs that can be seen without any agent."""

from rightreason.study.checks.problem import Problem, Problems, repeated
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
        if pair.agents[0] == pair.agents[1] and not pair.null:
            yield Problem(f"pairs[{pair.name}].agents", "are the same agent. Set null = true.")


def _measure(key: str, measure: Measure) -> Problems:
    for part, needed in (
        ("level", "noise" in measure.kind),
        ("edit", measure.kind == "intervention"),
    ):
        if needed and getattr(measure, part) is None:
            yield Problem(f"{key}.{part}", f"is missing. The kind '{measure.kind}' needs it.")
        if not needed and getattr(measure, part) is not None:
            yield Problem(f"{key}.{part}", f"the kind '{measure.kind}' takes none. Remove it.")
