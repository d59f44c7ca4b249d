"""Giving out places and taking them back, at a cost that does not grow with the study.

Call `lock` first, in the same transaction. A caller may hold one participant's row beforehand;
`expire` skips rows that are held, so the two locks cannot deadlock.
"""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Table, bindparam, func, insert, select, update

from rightreason.db.connection.tables import arms, cohorts, participants, places
from rightreason.db.fieldwork.versions import Version
from rightreason.study.plan.assignment import choose_arm

HOLDING = ("active", "completed")
"""The statuses that hold a place."""

UNASSIGNED = ""
"""The row of `arms` for people before randomisation. They count towards the target."""


class Seat(NamedTuple):
    simulated: bool
    version: str
    arm: str | None = None
    place: int | None = None

    @classmethod
    def of(cls, person: Any) -> "Seat":
        return cls(person.simulated, person.version, person.arm, person.place)


def _matching(table: Table, *columns: str) -> list[Any]:
    return [table.c[name] == bindparam(f"at_{name}") for name in columns]


_ARM = ("simulated", "version", "arm")
_LOCK = select(cohorts).where(*_matching(cohorts, "simulated")).with_for_update()
_HOLDERS = select(func.coalesce(func.sum(arms.c.holders), 0)).where(*_matching(arms, "simulated"))
_FILLED = select(arms.c.arm, arms.c.holders).where(*_matching(arms, "simulated", "version"))
_LAST = select(func.max(places.c.place)).where(*_matching(places, *_ARM))
_VACANT = select(func.min(places.c.place)).where(*_matching(places, *_ARM), places.c.holders == 0)
_COUNT_ARM = (
    update(arms).where(*_matching(arms, *_ARM)).values(holders=arms.c.holders + bindparam("by"))
)
_COUNT_PLACE = (
    update(places)
    .where(*_matching(places, *_ARM, "place"))
    .values(holders=places.c.holders + bindparam("by"))
)
_LAPSED = (
    select(participants)
    .where(*_matching(participants, "simulated"), participants.c.expires_at <= bindparam("now"))
    .with_for_update(skip_locked=True)
)
_EXPIRE = (
    update(participants)
    .where(*_matching(participants, "id"))
    .values(status="expired", expires_at=None)
)


def lock(connection: Connection, simulated: bool) -> Row[Any]:
    """Wait for other servers to finish with the places, and return the cohort's row."""
    return connection.execute(_LOCK, {"at_simulated": simulated}).one()


def holders(connection: Connection, simulated: bool) -> int:
    """How many people finished or are active, over all versions."""
    return int(connection.execute(_HOLDERS, {"at_simulated": simulated}).scalar_one())


def open_arms(connection: Connection, simulated: bool, version: Version) -> None:
    if not connection.execute(_FILLED, _where(Seat(simulated, version.id))).first():
        row = {"simulated": simulated, "version": version.id, "holders": 0}
        names = (UNASSIGNED, *version.study.arm_names)
        connection.execute(insert(arms), [{**row, "arm": name} for name in names])


def take(connection: Connection, seat: Seat, people: int = 1) -> None:
    _count(connection, seat, people)


def release(connection: Connection, seat: Seat) -> None:
    _count(connection, seat, -1)


def expire(connection: Connection, simulated: bool, now: float) -> None:
    """Take back the places of people who have been idle for too long."""
    for person in connection.execute(_LAPSED, {"at_simulated": simulated, "now": now}).all():
        connection.execute(_EXPIRE, {"at_id": person.id})
        release(connection, Seat.of(person))


def assign(
    connection: Connection, waiting: Seat, version: Version, arrival: int, arm: str | None = None
) -> Seat:
    """Move someone into the emptiest arm, or the one given, at its lowest free place."""
    if arm is None:
        filled = dict(connection.execute(_FILLED, _where(waiting)).all())
        arm = choose_arm(version.study, filled, arrival)
    seat = waiting._replace(arm=arm)
    place = connection.execute(_VACANT, _where(seat)).scalar()
    if place is None:
        last = connection.execute(_LAST, _where(seat)).scalar()
        place = 0 if last is None else last + 1
        connection.execute(insert(places), {**seat._asdict(), "place": place, "holders": 0})
    seat = seat._replace(place=place)
    release(connection, waiting)
    take(connection, seat)
    return seat


def _count(connection: Connection, seat: Seat, by: int) -> None:
    change = {**_where(seat), "by": by}
    connection.execute(_COUNT_ARM, change)
    if seat.place is not None:
        connection.execute(_COUNT_PLACE, {**change, "at_place": seat.place})


def _where(seat: Seat) -> dict[str, Any]:
    return {
        "at_simulated": seat.simulated,
        "at_version": seat.version,
        "at_arm": seat.arm or UNASSIGNED,
    }
