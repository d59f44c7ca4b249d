"""Where people stop."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from rightreason.db.fieldwork.versions import Version
from rightreason.db.reading.records import Participant
from rightreason.study.plan.pages import Page

_KINDS = {"device": "Device check", "comprehension": "Comprehension check", "text": "Instructions"}


@dataclass(frozen=True, slots=True)
class Stage:
    """A run of like pages. Someone who passes it by, as a condition may have it, has reached it."""

    name: str
    first: int
    last: int
    reached: int = 0
    stopped: int = 0


def funnels(version: Version, people: Sequence[Participant]) -> dict[str, list[Stage]]:
    """By heading. Arms that meet the same stages are counted together, under none if all do."""
    routes: dict[tuple[Stage, ...], list[str]] = defaultdict(list)
    for arm in version.study.arm_names:
        routes[_stages(version, arm)].append(arm)
    if len(routes) == 1:
        return {"": _counted(next(iter(routes)), people)}
    joining = version.screening_pages
    screening = [stage for stage in next(iter(routes)) if stage.first < joining]
    tables = {"Before joining an arm": _counted(screening, people)}
    for stages, arms in routes.items():
        later = [stage for stage in stages if stage.first >= joining]
        tables[f"In {', '.join(arms)}"] = _counted(later, [p for p in people if p.arm in arms])
    return tables


def _stages(version: Version, arm: str) -> tuple[Stage, ...]:
    def stage_at(position: int) -> tuple[bool, str]:
        page = version.page(0, arm, 0, position)
        return position < version.screening_pages, _name(version, page)

    runs = ((name, [*run]) for (_, name), run in groupby(range(version.length(arm)), stage_at))
    return tuple(Stage(name[0].upper() + name[1:], run[0], run[-1]) for name, run in runs)


def _name(version: Version, page: Page) -> str:
    if page.block is None:
        return page.name or _KINDS.get(page.kind, page.kind)
    # Blocks that swap places have no one name at a position.
    swapped = any(each.name == page.block and each.counterbalance for each in version.study.blocks)
    return "counterbalanced blocks" if swapped else f"block {page.block}"


def _counted(stages: Sequence[Stage], people: Sequence[Participant]) -> list[Stage]:
    standing = Counter((person.position, person.status) for person in people).items()
    return [
        replace(
            stage,
            reached=sum(n for (at, end), n in standing if at >= stage.first or end == "completed"),
            stopped=sum(
                n
                for (at, end), n in standing
                if stage.first <= at <= stage.last and end not in ("active", "completed")
            ),
        )
        for stage in stages
    ]
