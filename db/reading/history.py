"""The versions that a study has been through: their names, and which one is meant by default."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sqlalchemy import case, func, select

from rightreason.db.connection import tables
from rightreason.db.fieldwork import versions
from rightreason.db.reading.current import SHORT_ID, current_id, frozen_version
from rightreason.db.reading.decisions import decisions
from rightreason.db.reading.records import Records
from rightreason.study.errors import UserError
from rightreason.study.rewording import changed_keys, is_rewording
from rightreason.study.spec.study import Study


@dataclass(frozen=True, slots=True)
class Edition:
    """One version, as one cohort used it."""

    id: str
    name: str
    """v1, v2 and so on, in the order of first use."""
    first_arrival: float
    changed: tuple[str, ...]
    """The keys and tables of the study file that differ from the version before, and "clips"."""
    current: bool
    """Whether the study's folder holds this version now."""
    arrived: int
    completed: int
    furthest: tuple[int, int, int]
    """The arrival numbers of the last to finish, to join an arm and to arrive; 0 for nobody."""
    looked_at: tuple[int, ...] = ()
    """The sizes of the planned looks that have been taken at its people."""
    analysed: bool = False
    """Whether `analyze` and the planned looks take its people by default."""

    @property
    def label(self) -> str:
        """Such as "v2 (3fa9c1d2, from 2027-01-15, changed questions)"."""
        since = time.strftime("%Y-%m-%d", time.gmtime(self.first_arrival))
        changes = f", changed {', '.join(self.changed)}" if self.changed else ""
        return f"{self.name} ({self.id[:SHORT_ID]}, from {since}{changes})"


def editions(records: Records, study: Study) -> list[Edition]:
    """The versions that this cohort began, oldest first. `study` is the file as it is now."""
    people = tables.participants.c
    finished = people.status == "completed"
    query = select(
        people.version,
        func.min(people.started_at),
        func.count(),
        func.count(case((finished, 1))),
        *(
            func.max(case((reached, people.number), else_=0))
            for reached in (finished, people.arm.is_not(None))
        ),
        func.max(people.number),
    )
    query = query.where(people.simulated == records.simulated).group_by(people.version)
    order = versions.in_order_of_use(records.connection, records.simulated)
    rows = sorted(records.connection.execute(query), key=lambda row: order.index(row[0]))
    # One version needs no comparing, and a large study is slow to load.
    kept = versions.names(records.connection) if len(order) > 1 else []
    loaded = {name: versions.load(records.connection, name) for name in order if name in kept}
    changes = {after.id: _changes(before, after) for before, after in pairwise(loaded.values())}
    stored = [loaded[row[0]] for row in rows if len(rows) > 1]
    current = current_id(records.database.folder, study)
    names = {key: f"v{at}" for at, key in enumerate(order, start=1)}
    used = [
        Edition(key, names[key], first, changes.get(key, ()), key == current, came, done, (*last,))
        for key, first, came, done, *last in rows
    ]
    frozen, looks = frozen_version(records.database.folder), decisions(records)
    analysed = _analysed(used, stored, frozen, bool(study.analysis.looks)) if stored else used
    return [
        replace(
            each,
            looked_at=tuple(look.completed for look in looks if each.id in look.versions),
            analysed=each in analysed,
        )
        for each in used
    ]


def _analysed(
    used: list[Edition],
    stored: list[versions.Version],
    frozen: tuple[str, float] | None,
    has_looks: bool,
) -> list[Edition]:
    """A plan that is frozen, or has looks, counts people across a change of wording.

    It holds to the frozen version, or else to the design that most people have completed.
    """
    if not (frozen or has_looks):
        return [choose(used)]
    met = {version.id: (version.study, version.manifest) for version in stored}

    def with_rewordings(first: Edition, since: float) -> list[Edition]:
        later = (each for each in used if each is first or each.first_arrival >= since)
        return [each for each in later if is_rewording(met[first.id], met[each.id])]

    def completed(versions: list[Edition]) -> int:
        return sum(each.completed for each in versions)

    if frozen is None:
        designs = (with_rewordings(each, 0) for each in (choose(used), *used))
        return max(designs, key=completed)
    # Whoever met another version before the plan was frozen belongs to a pilot.
    name, since = frozen
    for each in used:
        planned = with_rewordings(each, max(since, each.first_arrival)) if each.id == name else []
        if completed(planned):
            return planned
    return with_rewordings(choose(used), since)


def choose(used: Sequence[Edition], wanted: str | None = None) -> Edition:
    """The version with this name (v2) or start of an id, or else the default.

    The default is the folder's version once someone has finished it, and until then that of the
    last arrival who finished.
    """
    if wanted is None:
        return max(used, key=lambda each: (each.current and each.completed > 0, each.furthest))
    text = wanted.strip().lower()
    matching = [each for each in used if text == each.name or each.id.startswith(text)]
    if len(matching) != 1:
        known = ", ".join(f"{each.name} ({each.id})" for each in used)
        raise UserError(f"'{wanted}' does not name one version. Give 'all', or one of: {known}.")
    return matching[0]


def _changes(before: versions.Version, after: versions.Version) -> tuple[str, ...]:
    keys = changed_keys(before.study, after.study)
    if before.manifest_hash != after.manifest_hash and "clips" not in keys:
        keys.append("clips")
    return tuple(keys)
