"""The three case studies of Atrey, Clary and Jensen (2020), beside what they published."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from rightreason.analysis.audit.episodes import correlation, mean, share
from rightreason.analysis.inference import holm

PUBLISHED: dict[str, dict[str, Any]] = {
    "tunnel": {"finding": "Mixed or no effects."},
    "amidar_score": {
        "finding": "Reward fell, but correlated weakly with the change in saliency on the score.",
        "r": [-0.10, 0.28],
    },
    "amidar_distance": {"finding": "No clear effect of distance.", "r": [-0.13, 0.0]},
}
UNEDITED = "unedited"

Entry = dict[str, Any]


def case_studies(tables: Mapping[str, pd.DataFrame]) -> dict[str, Entry]:
    found = {}
    if "tunnel" in tables:
        found["tunnel"] = _tunnel(tables["tunnel"])
    if "amidar_score" in tables:
        found["amidar_score"] = _score(tables["amidar_score"])
    if "amidar_moved" in tables:
        found["amidar_distance"] = _distance(tables["amidar_observed"], tables["amidar_moved"])
    return {name: {"published": PUBLISHED[name], **study} for name, study in found.items()}


def _corrected(entries: list[Entry], test: str) -> list[Entry]:
    adjusted = holm([entry[test].p for entry in entries])
    return [entry | {"p_adjusted": p} for entry, p in zip(entries, adjusted, strict=True)]


def _tunnel(rows: pd.DataFrame) -> Entry:
    rows = rows.assign(gain=rows.after - rows.before)
    estimates = [
        {
            "edit": edit,
            "method": method,
            "share_before": share(group, "before"),
            "share_after": share(group, "after"),
            "gain": mean(group, "gain"),
            "action_effect": share(group, "action_change"),
        }
        for (edit, method), group in rows[rows.apart].groupby(["edit", "method"], sort=False)
    ]
    by_shift = [
        {"method": method, "shift": shift, "share": share(part, column)}
        for method, group in rows[rows.edit == "shift-wall"].groupby("method", sort=False)
        for shift, part, column in [
            (0, group, "unmoved"),
            *((shift, part, "after") for shift, part in group.groupby("shift")),
        ]
    ]
    return {"estimates": _corrected(estimates, "gain"), "by_shift": by_shift}


def _score(rows: pd.DataFrame) -> Entry:
    plain = rows[rows.schedule == UNEDITED]
    paired = rows[rows.schedule != UNEDITED].merge(
        plain, on=["episode", "step", "method"], suffixes=("", "_unedited")
    )
    paired["reward"] -= paired.reward_unedited
    paired["share"] -= paired.share_unedited
    estimates = [
        {
            "schedule": schedule,
            "method": method,
            "reward_change": mean(group[group.step == rows.step.max()], "reward"),
            "share_change": mean(group, "share"),
            "r": correlation(group, "share", "reward"),
        }
        for (schedule, method), group in paired.groupby(["schedule", "method"], sort=False)
    ]
    return {
        "unedited_reward": mean(plain[plain.step == rows.step.max()], "reward"),
        "estimates": _corrected(estimates, "r"),
    }


def _distance(observed: pd.DataFrame, moved: pd.DataFrame) -> Entry:
    estimates = [
        {"design": design, "method": method, "r": correlation(group, "distance", "share")}
        for design, rows in (("observed", observed), ("intervened", moved))
        for method, group in rows.groupby("method", sort=False)
    ]
    return {"estimates": _corrected(estimates, "r")}
