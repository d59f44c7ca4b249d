"""Connecting to SQLite and PostgreSQL with the settings that make a commit last."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from rightreason.study.errors import UserError

DEFAULT_FILE = "responses.db"
VARIABLE = "RIGHTREASON_DATABASE"


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path.resolve()))


def locate(folder: Path, database: str | None) -> URL:
    """The URL that `--database` names, or else the study's own file."""
    if not database:
        return sqlite_url(folder / DEFAULT_FILE)
    examples = "Write sqlite:///path/to/responses.db or postgresql://user@host/name."
    try:
        url = make_url(database)
    except (ArgumentError, ValueError):
        # The text stays out of the message, as it may hold a password.
        raise UserError(f"--database is not a URL. {examples}") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise UserError(f"'{url.get_backend_name()}' databases are not supported. {examples}")
    if not url.database or url.database == ":memory:":
        raise UserError(f"A database in memory would lose every answer. {examples}")
    return sqlite_url(Path(url.database))


def create_file(path: Path) -> None:
    """Make an empty database, unless there is one."""
    # An existing one is never opened: closing a file drops this process's every lock on it.
    with suppress(FileExistsError):
        path.touch(exist_ok=False)


def sqlite_file(url: URL) -> Path | None:
    return Path(str(url.database)) if url.get_backend_name() == "sqlite" else None


def describe(url: URL) -> str:
    """Where the database is, without its password."""
    public = url.set(drivername="postgresql").difference_update_query(["password"])
    return str(sqlite_file(url) or public.render_as_string(hide_password=True))


def patience(bulk: bool) -> int:
    """Seconds to wait for a lock or a server. A participant would rather hear and try again."""
    return 120 if bulk else 5


def make_engine(url: URL, *, bulk: bool = False) -> Engine:
    """An engine whose commits reach the disk before they return.

    `bulk` is for simulated answers: a power cut may then undo the last few, but harms no others.
    """
    return _sqlite(url, bulk) if sqlite_file(url) else _postgresql(url, bulk)


def begin_writing(connection: Connection) -> None:
    """On SQLite, take the write lock first: a reader that upgrades fails without waiting."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def begin_writing_within(sqlite: Connection, seconds: float, usual: float) -> None:
    """`begin_writing` for someone who has spent a part of the `usual` wait already."""
    sqlite.exec_driver_sql(f"PRAGMA busy_timeout={round(seconds * 1000)}")
    try:
        begin_writing(sqlite)
    finally:
        sqlite.exec_driver_sql(f"PRAGMA busy_timeout={round(usual * 1000)}")


def begin_snapshot(connection: Connection) -> None:
    """Make every later query on this connection see one moment."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")
    else:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")


def _sqlite(url: URL, bulk: bool) -> Engine:
    # With no isolation level the driver leaves BEGIN to us, so DDL is transactional too.
    # mode=rw never creates a file: one made where the database has gone would delete its log.
    address = f"{Path(str(url.database)).as_uri()}?mode=rw"
    engine = create_engine(
        url,
        creator=lambda: sqlite3.connect(
            address, timeout=patience(bulk), isolation_level=None, check_same_thread=False, uri=True
        ),
        # One beyond the pool is opened for a single use, which a crowd can least afford.
        pool_size=20,
        max_overflow=-1,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute(f"PRAGMA synchronous={'NORMAL' if bulk else 'FULL'}")
        # macOS does not flush the drive's cache on a plain fsync.
        connection.execute("PRAGMA fullfsync=ON")
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA secure_delete=ON")

    return engine


def _postgresql(url: URL, bulk: bool) -> Engine:
    options = [
        *url.normalized_query.get("options", ()),
        f"-c lock_timeout={patience(bulk)}s",
        # If a survey server's machine dies, its locks are released in under a minute.
        "-c tcp_keepalives_idle=20 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3",
        f"-c synchronous_commit={'off' if bulk else 'on'}",
    ]
    try:
        return create_engine(
            url,
            connect_args={"connect_timeout": patience(bulk), "options": " ".join(options)},
            pool_pre_ping=True,
            pool_size=10,
            pool_timeout=patience(bulk),
            hide_parameters=True,
        )
    except ImportError:
        raise UserError(
            "PostgreSQL needs its driver. Install it with: pip install 'rightreason[postgres]'"
        ) from None
