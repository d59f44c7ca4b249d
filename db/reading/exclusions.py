"""Which of the study's exclusion rules a participant breaks. They flag, and never delete."""

from typing import Any

from rightreason.study.spec.fielding import Exclusions


def broken_rules(rules: Exclusions, facts: dict[str, Any]) -> tuple[str, ...]:
    """The keys of [exclusions] that these facts break. A missing measure breaks none."""
    finished = facts["status"] == "completed"
    ceilings = {
        "max_failed_attention": facts["failed_attention"],
        "max_hidden_seconds": facts["hidden_seconds"],
        "max_stalls": facts["stalls"],
    }
    floors = {
        "min_seconds": facts["seconds"] if finished else None,
        "min_trial_seconds": facts["median_trial_seconds"],
        "min_coverage": facts["coverage"],
    }
    broken = [key for key, value in ceilings.items() if _below(getattr(rules, key), value)]
    broken += [key for key, value in floors.items() if _below(value, getattr(rules, key))]
    broken += facts.get("excluded_by", "").split()
    return (*broken, "late") if rules.late and facts["late"] else tuple(broken)


def _below(low: float | None, high: float | None) -> bool:
    return low is not None and high is not None and low < high
