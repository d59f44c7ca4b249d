"""Whether everything in a SQLite copy can be read, which SQLite's own check does not ask."""

from collections import deque

from sqlalchemy import Double, Text, func, or_, select

from rightreason.db.connection import tables
from rightreason.db.connection.database import Database
from rightreason.db.connection.errors import DamagedError
from rightreason.db.fieldwork import versions
from rightreason.db.reading.records import Records


def read_everything(copy: Database) -> None:
    """Raises `DamagedError`, naming the first row that the analysis could not read."""
    with copy.snapshot() as connection:
        for table in tables.metadata.sorted_tables:
            mistyped = (
                func.typeof(column).not_in((_storage_class(column.type), "null"))
                for column in table.c
            )
            if connection.scalar(select(func.count()).select_from(table).where(or_(*mistyped))):
                raise DamagedError.in_row(copy.where, f"a value in the table {table.name}")
        for name in versions.names(connection):
            versions.load(connection, name)
        for simulated in (False, True):
            records = Records(copy, connection, simulated)
            records.log()
            deque(records.responses(), maxlen=0)


def _storage_class(kind: object) -> str:
    return "text" if isinstance(kind, Text) else "real" if isinstance(kind, Double) else "integer"
