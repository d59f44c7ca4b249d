"""What the planned looks have said. The log holds each decision, and no other outcome."""

from typing import Literal, NamedTuple

from rightreason.db.connection import events
from rightreason.db.reading import looks
from rightreason.db.reading.records import Records

_KIND = "planned look"
Verdict = Literal["go on", "stop"]


class Decided(NamedTuple):
    completed: int
    decision: Verdict
    test: str
    """A hash of the contrast and its boundary."""
    versions: list[str]
    """Those that the look's people met."""


def decisions(records: Records) -> list[Decided]:
    return [Decided(**event.details) for event in records.log(_KIND)]


def record_decision(records: Records, decided: Decided) -> None:
    with looks.logbook(records.database, records.connection) as connection:
        events.record(connection, _KIND, simulated=records.simulated, **decided._asdict())
