"""How busy the running surveys are. Each reports into the log, and its next report replaces it."""

import time
from collections import Counter
from dataclasses import asdict, dataclass

from sqlalchemy import Connection

from rightreason.db.connection import events
from rightreason.db.connection.database import Database

REPORT_SECONDS = 5
_STALE_SECONDS = 6 * REPORT_SECONDS


@dataclass(frozen=True, slots=True)
class Traffic:
    people: int
    """Under way and connected."""
    capacity: int
    sockets: int
    socket_limit: int
    turned_away: int
    """Refusals in the last minute."""

    @property
    def warning(self) -> str | None:
        if self.sockets >= self.socket_limit:
            return f"All {self.socket_limit} of the survey's connections are in use."
        if self.turned_away or self.people >= self.capacity:
            return (
                f"Newcomers are being asked to wait ({self.turned_away} in the last minute), with "
                f"{self.people} connected and room for {self.capacity}. `serve --capacity` and "
                "[fielding] arrivals_per_minute set the limits."
            )
        return None


def report(database: Database, server: str, traffic: Traffic | None) -> None:
    """Call it every `REPORT_SECONDS`, with a name for this process, and with None on stopping."""
    with database.writing() as connection:
        for note in events.history(connection, "traffic"):
            if note.details["server"] == server or note.at < time.time() - _STALE_SECONDS:
                events.forget(connection, note.id)
        if traffic:
            events.record(connection, "traffic", server=server, traffic=asdict(traffic))


def current(connection: Connection) -> Traffic | None:
    """The sum over the surveys that are running, if any is."""
    total: Counter[str] = Counter()
    for note in events.history(connection, "traffic"):
        if note.at >= time.time() - _STALE_SECONDS:
            total.update(note.details["traffic"])
    return Traffic(**total) if total else None
