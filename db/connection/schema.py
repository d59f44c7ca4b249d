"""Which revision of the tables a database holds, and bringing it forward."""

import threading
from pathlib import Path

from sqlalchemy import Connection, inspect

from rightreason.study.errors import UserError

REVISIONS = ("0001",)
"""Every revision, oldest first. Listed here so that a current database never loads Alembic."""

SCRIPTS = Path(__file__).parents[1] / "migrations"

# Alembic keeps its context in module globals.
_alembic = threading.Lock()


def revision_of(connection: Connection, where: str) -> str | None:
    """The revision, or None if the database is empty. Refuses one that we cannot safely use."""
    names = inspect(connection).get_table_names()
    if not names:
        return None
    if "alembic_version" not in names:
        raise UserError(
            f"{where} holds another program's tables. Give the study a database of its own."
        )
    revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision not in REVISIONS:
        raise UserError(
            f"{where} was written by a newer version of rightreason (its format is {revision}, and "
            f"this version reads up to {REVISIONS[-1]}). Upgrade rightreason. Nothing was changed."
        )
    return str(revision)


def upgrade(connection: Connection, revision: str) -> None:
    """Run the migrations inside the caller's transaction: all of them happen, or none."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    with _alembic:
        command.upgrade(config, revision)
