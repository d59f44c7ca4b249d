"""Logging a look at the outcomes, wherever the answers were read from."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection

from rightreason.db.connection import engines
from rightreason.db.connection.database import Database
from rightreason.db.connection.errors import NoDatabaseError
from rightreason.db.reading import lineage


def is_backup(database: Database, reader: Connection) -> bool:
    """A database gets a write-ahead log when it is first served, and a backup has none."""
    return bool(database.file) and reader.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal"


@contextmanager
def logbook(database: Database, reader: Connection) -> Iterator[Connection]:
    """A transaction on the log that must hear of what `reader`'s snapshot is used for.

    For a backup that is the log of the study's own database, in RIGHTREASON_DATABASE or the folder:
    the backup stays as it is, and a look through it still counts.
    """
    if not is_backup(database, reader):
        with database.writing() as connection:
            yield connection
        return
    usual = os.environ.get(engines.VARIABLE)
    for url in dict.fromkeys((usual, None)):
        if database.file == engines.sqlite_file(engines.locate(database.folder, url)):
            continue
        with suppress(NoDatabaseError), Database.open(database.folder, url, create=False) as live:
            with live.snapshot() as rows:
                related = lineage.share_people(rows, reader)
            if related:
                with live.writing() as connection:
                    yield connection
                return
    # Without a write-ahead log, any other connection would wait for this reader.
    yield reader
    reader.commit()
    engines.begin_snapshot(reader)
