"""The versions that a study has been through: their names, and which one is meant by default."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from sqlalchemy import case, func, select

from rightreason.db import tables, versions
from rightreason.db.current import SHORT_ID, current_id
from rightreason.db.records import Records
from rightreason.study.errors import UserError
from rightreason.study.spec.study import UNVERSIONED, Study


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
    rows = records.connection.execute(query.order_by(func.min(people.number))).all()
    # One version needs no comparing, and a large study is slow to load.
    stored = [versions.load(records.connection, row[0]) for row in rows if len(rows) > 1]
    changes = [(), *(_changes(before, after) for before, after in pairwise(stored))]
    current = current_id(records.database.folder, study)
    return [
        Edition(name, f"v{at + 1}", first, changes[at], name == current, arrived, done, (*last,))
        for at, (name, first, arrived, done, *last) in enumerate(rows)
    ]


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
    keys = [
        key
        for key in Study.model_fields
        if key not in UNVERSIONED and getattr(before.study, key) != getattr(after.study, key)
    ]
    if before.manifest_hash != after.manifest_hash and "clips" not in keys:
        keys.append("clips")
    return tuple(keys)
