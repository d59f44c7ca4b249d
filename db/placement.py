"""Checks on where a SQLite database lies, made before anything opens it."""

import logging
import re
from functools import cache
from pathlib import Path

from rightreason.db import leases
from rightreason.db.errors import MovedError

_logger = logging.getLogger(__name__)

_SYNCED = re.compile(
    r"(dropbox|onedrive|google ?drive|my drive|icloud ?drive|nextcloud|owncloud|box sync|sciebo)"
    r"( ?[-(].*)?|mobile documents|cloudstorage",
    re.IGNORECASE,
)


def parts_of(file: Path) -> list[Path]:
    """The database, its write-ahead log, and that log's index."""
    return [file.with_name(file.name + suffix) for suffix in ("", "-wal", "-shm")]


def refuse_if_gone(file: Path) -> None:
    """SQLite would start a new database there, and delete the log that holds the latest answers."""
    log = parts_of(file)[1]
    # The database is looked at last, because another process may be creating it just now.
    if (_size(log) and not _size(file)) or (log.exists() and not file.exists()):
        clue = f"{log.name} is still there, and may hold the latest answers"
    elif not file.exists() and leases.is_served(file) and not file.exists():
        clue = "a survey is still running on it"
    else:
        return
    raise MovedError(
        f"{file} was moved or deleted, but {clue}. Put the database back under that name, and "
        "delete nothing. If it is lost, stop the survey and run `rightreason restore --overwrite` "
        "with a backup; to start afresh, stop the survey and move the -wal file away too."
    )


@cache
def warn_if_synced(file: Path) -> None:
    """Once a process."""
    if name := next(filter(_SYNCED.fullmatch, file.parent.parts), None):
        _logger.warning(
            "Warning: %s seems to be in a synced folder (%s). Syncing can corrupt a database in "
            "use, and uploads participants' data. Stop the survey, and move the study elsewhere.",
            file,
            name,
        )


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
