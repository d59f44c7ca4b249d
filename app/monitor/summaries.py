"""The numbers on the researcher's pages. Only `outcomes` reads an answer."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median, quantiles
from typing import Any

from rightreason.db.records import Participant, Response
from rightreason.db.versions import Version

LATEST_TEXTS = 50
_BINS = 10
_KINDS = {"device": "Device check", "comprehension": "Comprehension check", "text": "Instructions"}


def arms(version: Version, people: Sequence[Participant], target: int | None) -> list[Any]:
    names = version.study.arm_names
    counts = Counter((person.arm, person.status) for person in people)
    started = Counter(person.arm for person in people)
    largest = max(counts[arm, "completed"] + counts[arm, "active"] for arm in names)
    return [
        {
            "name": arm,
            "started": started[arm],
            "completed": counts[arm, "completed"],
            "active": counts[arm, "active"],
            "dropped": started[arm] - counts[arm, "completed"] - counts[arm, "active"],
            "scale": max((target or 0) / len(names), largest, 1),
        }
        for arm in names
    ]


def funnel(version: Version, people: Sequence[Participant]) -> list[Any]:
    """For each run of like pages, how many reached it and how many went no further."""
    arm = max(version.study.arm_names, key=version.length)
    stages: list[dict[str, Any]] = []
    for position in range(version.length(arm)):
        page = version.page(0, arm, 0, position)
        # Blocks that swap places have no one name at a position.
        swapped = any(b.name == page.block and b.counterbalance for b in version.study.blocks)
        block = "a counterbalanced block" if swapped else f"block {page.block}"
        label = block if page.block else page.name or _KINDS.get(page.kind, page.kind)
        if not stages or stages[-1]["of"] != (page.block, label):
            name = label[0].upper() + label[1:]
            stages.append({"of": (page.block, label), "name": name, "first": position})
        stages[-1]["last"] = position
    standing = Counter((person.position, person.status) for person in people)
    for stage in stages:
        stage["reached"] = stage["stopped"] = 0
        for (position, status), count in standing.items():
            stage["reached"] += count * (position >= stage["first"] or status == "completed")
            here = stage["first"] <= position <= stage["last"]
            stage["stopped"] += count * (here and status not in ("active", "completed"))
    return stages


def durations(people: Sequence[Participant]) -> dict[str, Any] | None:
    """Minutes from arrival to the last page, of those who finished without a long break."""
    minutes = [each.seconds / 60 for each in people if each.status == "completed" and not each.late]
    if len(minutes) < 2:
        return None
    low, high = min(minutes), max(minutes)
    width = max((high - low) / _BINS, 0.1)
    counts = Counter(min(int((each - low) / width), _BINS - 1) for each in minutes)
    first, _, third = quantiles(minutes, method="inclusive")
    bins = [(low + at * width, low + (at + 1) * width, counts[at]) for at in range(max(counts) + 1)]
    return {"median": median(minutes), "quartiles": (first, third), "bins": bins}


def checks(people: Sequence[Participant]) -> list[tuple[str, int]]:
    statuses = Counter(person.status for person in people)
    flags = Counter(flag for person in people for flag in person.flags)
    return [
        ("Declined consent", statuses["no_consent"]),
        ("Unsuitable device", statuses["unsuitable_device"]),
        ("Got a comprehension check wrong", sum(p.failed_comprehension > 0 for p in people)),
        ("Screened out after both tries", statuses["failed_check"]),
        ("Failed an attention check", sum(p.failed_attention > 0 for p in people)),
        ("Had a video stall", sum(p.stalls > 0 for p in people)),
        ("Came back after their place expired", sum(p.late for p in people)),
        *((f"Flagged by the rule {rule}", count) for rule, count in sorted(flags.items())),
    ]


def outcomes(
    version: Version, people: Sequence[Participant], responses: Iterable[Response]
) -> dict[str, Any]:
    """Accuracy of those who finished unflagged, and the latest things that anyone wrote."""
    study = version.study
    included = {
        each.id: each.arm for each in people if each.status == "completed" and not each.flags
    }
    judgements = {question.id for question in study.with_role("judgement")}
    free = {question.id for question in study.questions if question.control == "text"}
    marks: dict[tuple[Any, ...], Counter[bool]] = defaultdict(Counter)
    texts: list[tuple[float, str, str, str]] = []
    for row in responses:
        if row.question in free and row.answer:
            keep = heapq.heappush if len(texts) < LATEST_TEXTS else heapq.heappushpop
            keep(texts, (row.saved_at, row.participant, row.name, row.answer))
        scored = row.correct is not None and not row.null and not row.practice
        if scored and row.question in judgements and row.participant in included:
            marks[row.block, included[row.participant], row.view][bool(row.correct)] += 1
    order = [block.name for block in study.blocks]
    return {
        "people": len(included),
        "accuracy": [
            (*cell, marks[cell][True], marks[cell].total())
            for cell in sorted(marks, key=lambda cell: (order.index(cell[0]), cell))
        ],
        "texts": sorted(texts, reverse=True),
    }
