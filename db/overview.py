"""How collection is going. Nothing here shows an outcome."""

import math
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import func, select

from rightreason.db.connection import tables
from rightreason.db.connection.errors import NoDatabaseError, StorageError
from rightreason.db.connection.events import Event
from rightreason.db.fieldwork import places, traffic
from rightreason.db.fieldwork.traffic import Traffic
from rightreason.db.reading import history
from rightreason.db.reading.history import Edition
from rightreason.db.reading.looks import is_backup
from rightreason.db.reading.records import Records
from rightreason.db.withdrawal import unfinished
from rightreason.study.load import load_study
from rightreason.study.spec.fielding import Fielding

_LOW_DISK_BYTES = 200_000_000


@dataclass(frozen=True, slots=True)
class Status:
    simulated: bool
    target: int | None
    arms: dict[str, dict[str, int]]
    """For each arm, how many people `started` it and how many `completed`, over all versions."""
    state: str = "open"
    statuses: dict[str, int] = field(default_factory=dict)
    """Everyone by status, those before randomisation included."""
    versions: dict[str, int] = field(default_factory=dict)
    """Arrivals for each version."""
    withdrawn: int = 0
    faults: tuple[Event, ...] = ()
    """Times when pages could not be saved."""
    trouble: str | None = None
    """What threatens answers right now."""
    full: bool = False
    """Whether every place is taken, so that newcomers are turned away even if it is open."""
    editions: tuple[Edition, ...] = ()
    traffic: Traffic | None = None
    """How busy the survey is, if it is running."""
    erasing: tuple[str, ...] = ()
    """Pseudonyms whose withdrawal is unfinished."""

    @property
    def standing(self) -> str:
        """The state as a newcomer meets it: open, full, paused or closed."""
        return "full" if self.full and self.state == "open" else self.state

    @property
    def warnings(self) -> list[str]:
        """All that needs the researcher now."""
        erasing = (
            f"The withdrawal of {name} is unfinished. Run `rightreason withdraw` for them again."
            for name in self.erasing
        )
        busy = self.traffic.warning if self.traffic else None
        return [*filter(None, (self.trouble, busy)), *erasing]


def status(
    folder: Path, *, simulated: bool = False, database: str | None = None, probe: bool = True
) -> Status:
    """Count the real participants, or the simulated ones. This is not a look at the outcomes.

    `probe` also tries a write, to find out whether answers could be saved.

    Args:
        folder: The study's folder.
        simulated: Take the simulated participants, and not the real ones.
        database: A database URL. By default `responses.db` in the folder.
        probe: Try a write.

    Returns:
        The `state`, the `target`, counts by `arms` and `statuses`, and `warnings`.

    Example:
        >>> rightreason.status("my-study").state
        'open'
    """
    study = load_study(folder)
    arms = {name: {"started": 0, "completed": 0} for name in study.arm_names}
    try:
        with Records.open(folder, database, simulated=simulated) as records:
            statuses: dict[str, int] = {}
            versions: dict[str, int] = {}
            for version, arm, standing, count in _tally(records):
                statuses[standing] = statuses.get(standing, 0) + count
                versions[version] = versions.get(version, 0) + count
                if arm is not None:
                    counts = arms.setdefault(arm, {"started": 0, "completed": 0})
                    counts["started"] += count
                    counts["completed"] += count * (standing == "completed")
            return Status(
                simulated=simulated,
                target=study.fielding.target,
                arms=arms,
                state=records.state,
                statuses=statuses,
                versions=versions,
                withdrawn=records.withdrawals().total(),
                faults=tuple(records.log("fault")),
                trouble=_trouble(records) if probe else None,
                full=not simulated and _is_full(records, study.fielding, statuses),
                editions=tuple(history.editions(records, study)),
                traffic=traffic.current(records.connection),
                erasing=tuple(each.pseudonym for each in unfinished(records.connection).values()),
            )
    except NoDatabaseError:
        return Status(simulated, study.fielding.target, arms)


def playback_errors(records: Records) -> list[tuple[str, str, int]]:
    """Each clip and message, with the number of people who met it, the commonest first."""
    errors, people = tables.playback_errors, tables.participants
    query = select(errors.c.clip, errors.c.message, func.count()).join(people)
    query = query.where(people.c.simulated == records.simulated)
    query = query.group_by(errors.c.clip, errors.c.message).order_by(func.count().desc())
    return [(clip, message, count) for clip, message, count in records.connection.execute(query)]


def _tally(records: Records) -> Any:
    people = tables.participants
    each = select(people.c.version, people.c.arm, records.status.label("standing"), people.c.number)
    rows = each.where(people.c.simulated == records.simulated).subquery()
    groups = (rows.c.version, rows.c.arm, rows.c.standing)
    query = select(*groups, func.count()).group_by(*groups).order_by(func.min(rows.c.number))
    return records.connection.execute(query).all()


def _is_full(records: Records, limits: Fielding, statuses: dict[str, int]) -> bool:
    arrivals = records.connection.scalar(
        select(tables.cohorts.c.arrivals).filter_by(simulated=False)
    )
    holders = sum(statuses.get(name, 0) for name in places.HOLDING)
    return (arrivals or 0) >= limits.max_arrivals or holders >= (limits.target or math.inf)


def _trouble(records: Records) -> str | None:
    database = records.database
    if is_backup(database, records.connection):
        return None
    try:
        database.check_writable()
    except StorageError as error:
        return f"Answers cannot be saved. {error}"
    if database.file and (free := shutil.disk_usage(database.file.parent).free) < _LOW_DISK_BYTES:
        return f"The database's disk has only {free // 10**6} MB left. Free some space on it."
    return None
