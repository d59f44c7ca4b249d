"""What a researcher changes while a study runs: its state, its blinding, its classroom links."""

import secrets
from typing import Literal

from sqlalchemy import insert, select, update

from rightreason.db.connection import events
from rightreason.db.connection.database import Database
from rightreason.db.connection.tables import cohorts, links
from rightreason.db.fieldwork import places
from rightreason.db.fieldwork.references import LENGTH, LETTERS
from rightreason.study.errors import UserError

State = Literal["open", "paused", "closed"]
MAX_LINKS = 100_000


def set_state(database: Database, state: State) -> None:
    with database.writing() as connection:
        before = places.lock(connection, simulated=False).state
        if before == state:
            return
        connection.execute(update(cohorts).where(~cohorts.c.simulated).values(state=state))
        events.record(connection, "state", state=state)
        if before == "closed":
            # The outcomes were on show meanwhile, so collecting more follows a look.
            events.record_look(connection, "reopen", simulated=False, out=None)


def unblind(database: Database) -> None:
    with database.writing() as connection:
        events.record_look(connection, "unblind", simulated=False, out=None)


def make_links(database: Database, count: int) -> list[str]:
    """New codes, each of which admits one person."""
    if not 1 <= count <= MAX_LINKS:
        raise UserError(f"Ask for 1 to {MAX_LINKS:,} links.")
    codes = ["".join(secrets.choice(LETTERS) for _ in range(LENGTH)) for _ in range(count)]
    with database.writing() as connection:
        connection.execute(insert(links), [{"code": code, "used": False} for code in codes])
    return codes


def all_links(database: Database) -> dict[str, bool]:
    """Whether each code has been used."""
    with database.connect() as connection:
        return dict(connection.execute(select(links).order_by(links.c.code)).all())
