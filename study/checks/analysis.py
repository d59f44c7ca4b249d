"""Problems with the planned analysis."""

from rightreason.study.checks.problem import Problem, Problems, repeated, unknown
from rightreason.study.spec.analysis import ACCURACY, Contrast
from rightreason.study.spec.stimuli import PLAIN
from rightreason.study.spec.study import Study


def analysis_problems(study: Study) -> Problems:
    contrasts = study.analysis.contrasts
    yield from repeated("analysis.contrasts", (contrast.name for contrast in contrasts))
    if contrasts and (primaries := sum(contrast.primary for contrast in contrasts)) != 1:
        message = f"{primaries} are marked as primary. Set primary = true on exactly one."
        yield Problem("analysis.contrasts", message)
    for contrast in contrasts:
        yield from _contrast(study, contrast)


def _contrast(study: Study, contrast: Contrast) -> Problems:
    key = f"analysis.contrasts[{contrast.name[:60]}]"
    blocks = [block.name for block in study.blocks if not block.practice]
    factors = {
        "arm": study.arm_names,
        "block": blocks,
        "view": [PLAIN, *study.views],
        **study.factors,
    }
    yield from unknown(f"{key}.factor", "factor", [contrast.factor], factors)
    if contrast.factor in factors:
        what = contrast.factor if contrast.factor not in study.factors else "level"
        yield from unknown(f"{key}.levels", what, contrast.levels, factors[contrast.factor])
    yield from repeated(f"{key}.levels", contrast.levels)
    yield from unknown(f"{key}.block", "scored block", [contrast.block], blocks)
    yield from unknown(f"{key}.arm", "arm", [contrast.arm], study.arm_names)
    if contrast.factor in ("arm", "block") and getattr(contrast, contrast.factor):
        yield Problem(
            f"{key}.{contrast.factor}", "is what this contrast compares. Remove this line."
        )
    numeric = [q.id for q in study.questions if q.control in ("scale", "number")]
    yield from unknown(
        f"{key}.outcome", "numeric outcome", [contrast.outcome], [ACCURACY, *numeric]
    )
    if contrast.outcome == ACCURACY and not study.with_role("judgement"):
        yield Problem(f"{key}.outcome", 'accuracy needs a question with role = "judgement".')
