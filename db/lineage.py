"""Telling whether two databases belong to one study."""

from sqlalchemy import Connection, select

from rightreason.db import tables
from rightreason.db.references import token_digest


def share_people(one: Connection, other: Connection) -> bool:
    """Tokens are random, so only a copy of a database has any of its people."""
    return not _people(one).isdisjoint(_people(other))


def _people(connection: Connection) -> set[str]:
    present = map(token_digest, connection.scalars(select(tables.participants.c.token)))
    return {*present, *connection.scalars(select(tables.withdrawals.c.token_digest))}
