"""The numbers on the researcher's pages. Only `outcomes` reads an answer."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median, quantiles
from typing import Any

from rightreason.db.fieldwork.versions import Version
from rightreason.db.reading.records import Participant, Response

LATEST_TEXTS = 50
_BINS = 10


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


def durations(people: Sequence[Participant]) -> dict[str, Any] | None:
    """Minutes from arrival to the last page, of those who finished without a long break."""
    timely = (each for each in people if each.status == "completed" and not each.late)
    minutes = [each.seconds / 60 for each in timely if each.seconds is not None]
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
        ("Ran out of time on a trial", sum(p.timeouts > 0 for p in people)),
        ("Had a video stall", sum(bool(p.stalls) for p in people)),
        ("Came back after their place expired", sum(p.late for p in people)),
        *((f"Flagged by the rule {rule}", count) for rule, count in sorted(flags.items())),
    ]


@dataclass(slots=True)
class Tally:
    """Scored answers. One that timed out is wrong, and one that was not asked is no answer."""

    answers: int = 0
    right: int = 0
    credit: float = 0
    timed_out: int = 0


def outcomes(
    version: Version, people: Sequence[Participant], responses: Iterable[Response]
) -> dict[str, Any]:
    """Accuracy of those who finished unflagged, and the latest things that anyone wrote."""
    study = version.study
    included = {
        each.id: each.arm for each in people if each.status == "completed" and not each.flags
    }
    judgements = {question.id for question in study.with_role("judgement")}
    free = {question.id for question in study.questions if question.free_text}
    cells: dict[tuple[Any, ...], Tally] = defaultdict(Tally)
    texts: list[tuple[float, str, str, str]] = []
    for row in responses:
        if row.question in free and row.answer:
            keep = heapq.heappush if len(texts) < LATEST_TEXTS else heapq.heappushpop
            keep(texts, (row.saved_at, row.participant, row.name, row.answer))
        counts = row.question in judgements and row.participant in included
        if counts and row.score is not None and not row.null and not row.practice:
            tally = cells[row.block or "", row.question, included[row.participant], row.view or ""]
            tally.answers += 1
            tally.right += row.score == 1
            tally.credit += row.score
            tally.timed_out += row.status == "timed_out"
    order = ["", *(block.name for block in study.blocks)]
    return {
        "people": len(included),
        "accuracy": [
            (*cell, cells[cell])
            for cell in sorted(cells, key=lambda cell: (order.index(cell[0]), cell))
        ],
        "several_questions": len({question for _, question, *_ in cells}) > 1,
        "partial": any(tally.credit != tally.right for tally in cells.values()),
        "timed": any(tally.timed_out for tally in cells.values()),
        "texts": sorted(texts, reverse=True),
    }
