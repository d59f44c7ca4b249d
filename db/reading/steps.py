"""The pages of a trial with steps, read as one trial."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from statistics import fmean
from typing import Any


def whole_trial(pages: Sequence[tuple[int, Any]]) -> dict[str, Any]:
    """The fields that all its answers share, from each step's number and a `Response` to it."""
    rows = [row for _, row in pages]

    def known(field: str) -> list[Any]:
        return [value for row in rows if (value := getattr(row, field)) is not None]

    summed = ("seconds", "replays", "stalls", "hidden_seconds")
    first_shown = next((row for row in rows if row.roles), rows[0])
    return {
        "step": rows[0].step,
        **{field: sum(known(field)) if known(field) else None for field in summed},
        **{field: any(known(field)) for field in ("timed_out", "timing_unconfirmed")},
        **{field: getattr(first_shown, field) for field in ("roles", "left", "right")},
        "coverage": fmean(known("coverage")) if known("coverage") else None,
        "use": _added(known("use")),
        "step_seconds": {str(number): row.seconds for number, row in pages},
    }


def _added(uses: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """A count is one number, or a list by position."""
    total: dict[str, Any] = {}
    for name, count in (item for use in uses for item in use.items()):
        if isinstance(count, list):
            pairs = zip_longest(total.get(name, ()), count, fillvalue=0)
            total[name] = list(map(sum, pairs))
        else:
            total[name] = total.get(name, 0) + count
    return total
