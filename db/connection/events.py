"""The study's log: looks at the outcomes, copies of the data, changes of state, and faults."""

import json
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from rightreason.db.connection.errors import DamagedError
from rightreason.db.connection.tables import cohorts, events, participants

NOTES = ("copying", "erasing", "traffic")
"""Kinds that tell of work under way. They are removed when it ends, and are not history."""


@dataclass(frozen=True, slots=True)
class Event:
    at: float
    kind: str
    arrivals: int
    details: dict[str, Any]
    id: str = ""

    @property
    def when(self) -> str:
        return in_utc(self.at)


def in_utc(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at))


def record(
    connection: Connection,
    kind: str,
    *,
    simulated: bool = False,
    at: float | None = None,
    **details: Any,
) -> str:
    name = uuid.uuid4().hex
    arrivals = select(cohorts.c.arrivals).where(cohorts.c.simulated == simulated)
    connection.execute(
        insert(events).values(
            id=name,
            at=at or time.time(),
            kind=kind,
            simulated=simulated,
            arrivals=arrivals.scalar_subquery(),
            details=json.dumps(details),
        )
    )
    return name


def forget(connection: Connection, name: str) -> None:
    connection.execute(delete(events).where(events.c.id == name))


def record_copy(connection: Connection, kind: str, path: Path) -> str:
    """Record where participants' data was written, so that `withdraw` can name it."""
    return record(connection, kind, path=str(Path(path).resolve()))


def record_look(connection: Connection, kind: str, simulated: bool, out: Path | None) -> None:
    """Record that outcomes were seen, how far the study had come, and where any copy lies."""
    finished = select(participants.c.version, func.count()).where(
        participants.c.simulated == simulated, participants.c.status == "completed"
    )
    by_version = dict(connection.execute(finished.group_by(participants.c.version)).all())
    record(
        connection,
        "look",
        simulated=simulated,
        by=kind,
        state=connection.scalar(select(cohorts.c.state).filter_by(simulated=simulated)),
        completed=sum(by_version.values()),
        by_version=by_version,
        path=str(Path(out).resolve()) if out else None,
    )


def history(connection: Connection, *kinds: str, simulated: bool = False) -> list[Event]:
    """The events of these kinds, or of every kind but `NOTES`, oldest first."""
    query = select(events).where(events.c.simulated == simulated).order_by(events.c.at)
    query = query.where(events.c.kind.in_(kinds) if kinds else events.c.kind.not_in(NOTES))
    try:
        return [
            Event(row.at, row.kind, row.arrivals, json.loads(row.details), row.id)
            for row in connection.execute(query)
        ]
    except ValueError:
        raise DamagedError.in_row("The database", "an entry of its log") from None
