"""Bringing a deployed study's answers home, and making the folder its home again."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from rightreason.db.backups.mirroring import mirror
from rightreason.db.connection import copies, leases, tables
from rightreason.db.connection.events import in_utc
from rightreason.db.home.record import HOME_FILE, Home, is_the_copy
from rightreason.db.home.requests import ask, refuse_other_database
from rightreason.db.home.ssh import UnreachableError
from rightreason.db.reading.records import Records
from rightreason.db.withdrawal import receipts, remembered
from rightreason.study.errors import UserError
from rightreason.study.files import replacing

_logger = logging.getLogger(__name__)
_brought_home: ContextVar[bool] = ContextVar("brought_home", default=False)

COPIES_KEPT = 5
_LABEL = "fetched"


@dataclass(frozen=True, slots=True)
class Fetched:
    path: Path
    at: float
    participants: int
    warnings: tuple[str, ...]

    @property
    def summary(self) -> str:
        return f"Brought the answers home, as of {in_utc(self.at)}. People: {self.participants}."


def fetch(folder: Path) -> Fetched:
    """Bring a deployed study's answers into its folder, and keep a verified copy in `backups`.

    If it is interrupted, the folder's answers stay as they were.

    Args:
        folder: The study's folder.

    Returns:
        The copy's `path`, the time that it shows (`at`), its `participants`, and `warnings`.

    Example:
        >>> rightreason.fetch("my-study").path.is_file()
        True
    """
    home = _home_of(folder := Path(folder))
    try:
        return _fetch(folder, home)
    except UnreachableError as error:
        raise UnreachableError(f"{error} {home.age} {_how_to_renew(folder, home)}") from None


def rehome(folder: Path, *, server_is_gone: bool = False) -> str:
    """Make the folder the study's home again, with the server's last answers if it can be reached.

    Args:
        folder: The study's folder.
        server_is_gone: If it cannot be reached, give up the answers that only it holds.

    Returns:
        What the folder now holds, and what is left on the server.

    Example:
        >>> _ = rightreason.deploy("paid-study", "study.example.org", "bundle")
        >>> rightreason.rehome("paid-study", server_is_gone=True)
        'Its answers have never been brought home.'
    """
    home = _home_of(folder := Path(folder))
    try:
        fetched = _fetch(folder, home)
    except UnreachableError as error:
        if not server_is_gone:
            raise UnreachableError(
                f"{error} {home.age} Any later answers would be left behind. If no server runs the "
                "study, add --server-is-gone."
            ) from None
        said = home.age
    else:
        if not _is_final(folder):
            raise UserError(
                f"The study is still running at {home.url}. Close it, let the people under way "
                "finish, and run this again."
            )
        left = "The server keeps its own copy, which `withdraw` cannot reach any more: delete it."
        said = " ".join((fetched.summary, *fetched.warnings, left))
    (folder / HOME_FILE).unlink()
    return said


@contextmanager
def latest_answers(
    folder: Path | str, database: str | None, *, simulated: bool = False, needed: bool = False
) -> Iterator[None]:
    """Hold this while answers are read and copied. A deployed study's are first brought home.

    If they cannot be, it says how old the copy is; or refuses, if the latest are `needed`.
    """
    home = None if simulated or _brought_home.get() else Home.of(folder, database)
    if home:
        _bring_home(Path(folder), home, database, needed)
    outer = _brought_home.set(True)
    try:
        with leases.copying(folder):
            yield
    finally:
        _brought_home.reset(outer)


def _bring_home(folder: Path, home: Home, database: str | None, needed: bool) -> None:
    if needed:
        refuse_other_database(folder, home, database)
    if not is_the_copy(folder, database):
        _logger.warning("The study lives at %s. This reads the database that you named.", home.url)
        return
    try:
        fetched = _fetch(folder, home)
    except UnreachableError as error:
        if needed and (home.ssh or not _is_final(folder)):
            first = "" if home.ssh else "Close it there, and let the people under way finish. "
            raise UnreachableError(
                f"{error} {home.age} This needs the latest answers, so nothing was done. "
                f"{first}{_how_to_renew(folder, home)}"
            ) from None
        _logger.warning("%s %s", error, home.age)
    else:
        _logger.warning(" ".join((fetched.summary, *fetched.warnings)))


def _fetch(folder: Path, home: Home) -> Fetched:
    path, at = copies.unused_path(folder, _LABEL), time.time()
    with leases.copying(folder), replacing(path) as partial:
        partial.touch(mode=0o600)
        with partial.open("wb") as file:
            try:
                sent = ask(folder, home, "answers", into=file, withdrawn=sorted(remembered(folder)))
            except UserError as error:
                # A server that cannot give its answers must not stand between a user and the copy.
                raise UnreachableError(str(error)) from None
            file.flush()
            os.fsync(file.fileno())
    done = mirror(folder, home, path, at)
    for old in sorted(path.parent.glob(f"{_LABEL}-*.db"), key=os.path.getmtime)[:-COPIES_KEPT]:
        old.unlink(missing_ok=True)
    erased = [each for each in done.finished if each.pseudonym not in sent["unfinished"]]
    if erased:
        receipts.keep(folder, [*receipts.held(folder), *erased])
    news = (
        f"This finished the withdrawal of {each.pseudonym}, who is erased on both machines. Run "
        f"`rightreason withdraw` for them again to confirm it and drop their id's hash from "
        f"{receipts.FILE}."
        for each in erased
    )
    return Fetched(path, at, done.participants, (*sent["warnings"], *done.warnings, *news))


def _home_of(folder: Path) -> Home:
    if home := Home.of(folder):
        return home
    raise UserError(
        f"{folder} records no server, so the study lives in that folder. `rightreason deploy` with "
        "--ssh puts it on a server, or finds it there."
    )


def _how_to_renew(folder: Path, home: Home) -> str:
    if home.ssh:
        return f'Try again, or if the server is gone for good: rightreason rehome "{folder}"'
    return (
        "Deploy it with --ssh; or save what `rightreason answers` writes on the server as "
        f'answers.db, and run: rightreason restore "{folder}" answers.db --overwrite'
    )


def _is_final(folder: Path) -> bool:
    """Whether the copy is of a closed study that nobody was still taking at the time."""
    copied_at = _home_of(folder).copied_at
    if copied_at is None:
        return False
    under_way = select(tables.participants.c.id).filter_by(simulated=False)
    under_way = under_way.where(tables.participants.c.expires_at > copied_at)
    with Records.open(folder) as records:
        return records.state == "closed" and not records.connection.scalar(under_way.limit(1))
