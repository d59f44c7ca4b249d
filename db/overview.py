"""How collection is going. Nothing here shows an outcome."""

import math
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import func, select

from rightreason.db.connection import tables
from rightreason.db.connection.errors import NoDatabaseError, StorageError
from rightreason.db.connection.events import Event
from rightreason.db.fieldwork import places, traffic
from rightreason.db.fieldwork.traffic import Traffic
from rightreason.db.home.record import Home, run_there
from rightreason.db.home.requests import ask
from rightreason.db.home.ssh import UnreachableError
from rightreason.db.reading import history
from rightreason.db.reading.current import current_id
from rightreason.db.reading.history import Edition
from rightreason.db.reading.looks import is_backup
from rightreason.db.reading.records import Records
from rightreason.db.withdrawal import unfinished
from rightreason.study.base import digest
from rightreason.study.errors import UserError
from rightreason.study.load import PLAN_FILE, STUDY_FILE, load_study
from rightreason.study.spec.fielding import Fielding

_LOW_DISK_BYTES = 200_000_000
_UNKNOWN = "unknown"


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
    differences: tuple[str, ...] = ()
    """How the folder of a deployed study is, or may be, out of step with its server."""

    @property
    def seen(self) -> bool:
        """False if the server did not answer, so that the counts are those of the folder's copy."""
        return self.state != _UNKNOWN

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
        return [*filter(None, (self.trouble, busy)), *erasing, *self.differences]


def status(
    folder: Path, *, simulated: bool = False, database: str | None = None, probe: bool = True
) -> Status:
    """Count the real participants, or the simulated ones. This is not a look at the outcomes.

    `probe` also tries a write, to find out whether answers could be saved. A deployed study's
    server is asked. If it does not answer, the counts are the copy's and the `state` is "unknown".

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
    home = None if simulated else Home.of(folder, database)
    if not home:
        return _status_here(folder, simulated, database, probe)
    try:
        said = ask(folder, home, "status", probe=probe)
    except UnreachableError as error:
        if not home.copied_at:
            raise UnreachableError(f"{error} {home.age} {run_there('status')}") from None
        copy = _status_here(folder, False, None, False)
        unheard = (f"{error} {home.age}",)
        return replace(copy, state=_UNKNOWN, full=False, traffic=None, differences=unheard)
    there = TypeAdapter(Status).validate_python(said["status"])
    erasing = tuple(dict.fromkeys((*there.erasing, *_erasing_here(folder))))
    differences = tuple(
        f"{name} is not as it was deployed. To change the server's: rightreason deploy"
        for name, sha256 in settings_digest(folder).items()
        if said["settings"].get(name) != sha256
    )
    current = None
    with suppress(UserError):
        current = current_id(Path(folder), load_study(folder))
    editions = tuple(replace(each, current=each.id == current) for each in there.editions)
    return replace(there, editions=editions, erasing=erasing, differences=differences)


def settings_digest(folder: Path) -> dict[str, str]:
    """Of the files that the server runs the study by, whatever their line endings."""
    paths = filter(Path.is_file, (Path(folder) / name for name in (STUDY_FILE, PLAN_FILE)))
    return {path.name: digest(path.read_text("utf-8-sig", "replace")) for path in paths}


def _erasing_here(folder: Path) -> list[str]:
    with suppress(NoDatabaseError, StorageError), Records.open(folder) as records:
        return [each.pseudonym for each in unfinished(records.connection).values()]
    return []


def _status_here(folder: Path, simulated: bool, database: str | None, probe: bool) -> Status:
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
