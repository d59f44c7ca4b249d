"""The α in force at each planned look."""

from rightreason.analysis.inference.spending import nominal_alphas
from rightreason.study.spec.analysis import Analysis


def boundaries(plan: Analysis, target: int) -> dict[int, float]:
    """The p to beat at each look and at the end, by the number of people who have completed."""
    sizes = [*(size for size in plan.looks if size < target), target]
    if len(sizes) == 1 or plan.primary is None:
        return {target: plan.alpha}
    two_sided = plan.primary.alternative == "two-sided" and plan.primary.kind != "omnibus"
    fractions = [size / target for size in sizes]
    alphas = nominal_alphas(fractions, plan.alpha, spending=plan.spending, two_sided=two_sided)
    return dict(zip(sizes, map(float, alphas), strict=True))


def alpha_after_stop(plan: Analysis, target: int, stopped_at: int, completed: int) -> float:
    """The p to beat once those who were under way at a stop have finished too.

    By Whitehead's deletion method, the look that stopped the study is moved to the real size.
    """
    if completed >= target:
        return boundaries(plan, target)[target]
    size = max(completed, stopped_at)
    looks = (*(look for look in plan.looks if look < stopped_at), size)
    return boundaries(plan.model_copy(update={"looks": looks}), target)[size]
