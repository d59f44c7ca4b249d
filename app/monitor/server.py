"""Starting the researcher's pages."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from rightreason.app.hosting.private import host_privately
from rightreason.app.monitor import script
from rightreason.db.connection.database import Database
from rightreason.db.connection.errors import NoDatabaseError, StorageError
from rightreason.db.home.record import SERVER_ROOT, Home
from rightreason.study.errors import UserError
from rightreason.study.load import load_study


def monitor(
    folder: Path,
    host: str = "127.0.0.1",
    port: int = 8502,
    database: str | None = None,
    *,
    announce: Callable[[str], None] = print,
) -> None:
    """Serve the researcher's pages for the study in `folder`, until the process is interrupted.

    Args:
        folder: The study's folder.
        host: The address to listen on.
        port: The port to listen on.
        database: A database URL. By default `responses.db` in the folder.
        announce: Is told the address.

    Returns:
        Nothing, once it is interrupted.

    Example:
        >>> rightreason.monitor("my-study", port=8502)
    """
    folder = Path(folder).resolve()
    load_study(folder)
    if home := Home.of(folder, database):
        raise UserError(
            f"The study lives on a server, so its monitor is at {home.url}monitor/. Each "
            f"installation prints the password, which is in {SERVER_ROOT}/state/monitor-password."
        )
    # These two can pass while the pages are open, and the pages explain them.
    with suppress(NoDatabaseError, StorageError):
        Database.open(folder, database, create=False).close()
    host_privately(partial(script.run, folder, database), host, port, announce=announce)
