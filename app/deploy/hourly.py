"""A verified backup every hour, and the thinning of old ones."""

import logging
import threading
import time
from pathlib import Path

from rightreason.db.backups import backup, discard
from rightreason.db.connection import copies
from rightreason.study.errors import UserError

_logger = logging.getLogger("rightreason.deploy")

HOUR, DAY = 3600, 86_400
HOURS_KEPT, DAYS_KEPT = 24, 14
_LABEL = "hourly"
_RETRY_SECONDS = 600


def keep_backing_up(folder: Path, database: str | None, stopping: threading.Event) -> None:
    while True:
        try:
            pause = back_up_if_due(folder, database)
        except (UserError, OSError) as error:
            _logger.error("The hourly backup failed, and will be tried again. %s", error)
            pause = _RETRY_SECONDS
        if stopping.wait(pause):
            return


def back_up_if_due(folder: Path, database: str | None = None) -> float:
    """Returns the seconds until the next is due. The files set the pace, so restarts do not."""
    now = time.time()
    made = {path: path.stat().st_mtime for path in (folder / "backups").glob(f"{_LABEL}-*.db")}
    age = now - max(made.values(), default=0)
    if 0 <= age < HOUR:
        return HOUR - age
    # Before any is deleted: once backups fail, the earlier ones are all there is.
    latest = backup(folder, copies.unused_path(folder, _LABEL), database=database)
    _logger.info("Wrote and verified %s: %d pages.", latest.path, latest.submissions)
    made[latest.path] = now
    in_order = sorted(made, key=made.__getitem__)
    last_of_each_day = list({made[path] // DAY: path for path in in_order}.values())
    for path in made.keys() - {*in_order[-HOURS_KEPT:], *last_of_each_day[-DAYS_KEPT:]}:
        discard(folder, path, database=database)
    return HOUR
