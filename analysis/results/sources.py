"""What a report says of people who answered elsewhere."""

from rightreason.analysis.dataset import Dataset
from rightreason.analysis.prose.grammar import counted, listed, named
from rightreason.study.spec.fielding import Exclusions

_MEASURES = {
    "min_seconds": "seconds",
    "min_trial_seconds": "median_trial_seconds",
    "min_coverage": "coverage",
    "max_hidden_seconds": "coverage",
    "max_stalls": "coverage",
    "late": "place",
}
"""For each rule, a column that is empty for someone whom it cannot judge."""


def answered_here(data: Dataset) -> int:
    return len(data.participants) - sum(data.sources.values())


def _counts(data: Dataset) -> str:
    return listed([f"{source} ({counted(n, 'person')})" for source, n in data.sources.items()])


def describe(data: Dataset) -> list[str]:
    if not data.sources:
        return []
    here = answered_here(data)
    pooled = f" They are pooled with {counted(here, 'person')} who answered here." if here else ""
    return [
        f"{'Some' if here else 'The'} answers were collected elsewhere, and imported from "
        f"{_counts(data)}.{pooled}",
        "How imported people came to their conditions, in which order they met the trials, and "
        "what they watched was neither controlled nor checked by rightreason.",
    ]


def _unjudged(data: Dataset) -> dict[str, int]:
    """For each rule in the study file, how many imported finishers lack its measure."""
    people, rules = data.participants, data.study.exclusions.model_dump(exclude_defaults=True)
    if not data.sources:
        return {}
    theirs = people[people["source"].notna() & (people["status"] == "completed")]
    lacking = {rule: int(theirs[_MEASURES[rule]].isna().sum()) for rule in _MEASURES}
    return {rule: count for rule, count in lacking.items() if count and rule in rules}


def warnings(data: Dataset) -> list[str]:
    return describe(data)[:1] + [
        f"The exclusion rule {rule} could not be applied to {count:,} of the imported people, "
        "for want of its measure."
        for rule, count in _unjudged(data).items()
    ]


def rules_in_force(data: Dataset) -> Exclusions:
    """Without those that could judge nobody."""
    finished, unset = (data.participants["status"] == "completed").sum(), Exclusions()
    idle = {rule: getattr(unset, rule) for rule, n in _unjudged(data).items() if n == finished}
    return data.study.exclusions.model_copy(update=idle)


def describe_rules(data: Dataset) -> list[str]:
    people = data.participants[data.participants["status"] == "completed"]
    broken = sorted(set(" ".join(people.get("excluded_by", ())).split()))
    rules = (
        [f"Imported people were excluded by {named('rule', broken)} of their map."]
        if broken
        else []
    )
    return warnings(data)[1:] + rules
