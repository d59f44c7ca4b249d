"""Asking the study's server to act. `app/deploy/answering.py` is the other end.

A request is one JSON document on standard input, so no id or text is ever on a command line. The
reply is one marked line, since a login may print others, and then any file.
"""

import hashlib
import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from rightreason.db.connection.database import Database
from rightreason.db.home import shared_log
from rightreason.db.home.record import Home, is_the_copy
from rightreason.db.home.ssh import UnreachableError, run_as_root
from rightreason.study.errors import UserError
from rightreason.study.load import PLAN_FILE

COMMAND, MARK, FORMAT = "answer-request", b"rightreason replies: ", 1
_PROGRAM = "/usr/local/bin/rightreason"
_CHUNK_BYTES = 2**20


def ask(
    folder: Path, home: Home, action: str, *, into: IO[bytes] | None = None, **arguments: Any
) -> Any:
    """What the server answers. A file that comes with it is checked, and written `into`."""
    if not home.ssh:
        raise UnreachableError(
            f"The study was deployed by hand, to {home.url}, so this folder cannot reach it."
        )
    plan = Path(folder) / PLAN_FILE
    request = {
        "format": FORMAT,
        "deployment": home.deployment,
        "action": action,
        "arguments": arguments,
        "looks": _looks(folder),
        "plan": plan.read_text("utf-8-sig", "replace") if plan.is_file() else None,
    }
    with tempfile.TemporaryFile() as feed:
        feed.write(json.dumps(request).encode())
        with run_as_root(home.ssh, (_PROGRAM, COMMAND), feed) as session:
            line = next((each for each in session.output if MARK in each), b"")
            received = hashlib.sha256()
            while chunk := session.output.read(_CHUNK_BYTES):
                received.update(chunk)
                if into:
                    into.write(chunk)
    if session.status or not line.endswith(b"\n"):
        raise UnreachableError(
            f"{home.ssh} gave no answer about the study ({session.complaint}). If the last "
            "`rightreason deploy` did not end, run it again."
        )
    reply = json.loads(line.partition(MARK)[2])
    if "stranger" in reply:
        raise UnreachableError(f"{home.ssh} {reply['stranger']}")
    if "error" in reply:
        raise UserError(f"On {home.ssh}: {reply['error']}")
    if into and received.hexdigest() != reply["answer"]["sha256"]:
        raise UnreachableError(f"The answers did not arrive whole from {home.ssh}.")
    return reply["answer"]


def change(
    folder: Path, home: Home, database: str | None, instead: str, action: str, **arguments: Any
) -> Any:
    """`ask` for a change. `instead` says how to make it without this folder."""
    refuse_other_database(folder, home, database)
    try:
        return ask(folder, home, action, **arguments)
    except UnreachableError as error:
        raise UnreachableError(f"{error} {_way_out(folder, home)} {instead}") from None


def refuse_other_database(folder: Path, home: Home, database: str | None) -> None:
    if not is_the_copy(folder, database):
        raise UserError(
            f"The study lives at {home.url}, and not in the database that you named. Leave out "
            "--database, and unset RIGHTREASON_DATABASE."
        )


def _way_out(folder: Path, home: Home) -> str:
    if home.ssh:
        return "The study may be as it was, so try again, or log in another way."
    rehome = f'rightreason rehome "{folder}" --server-is-gone'
    return f"Nothing was changed. If it is on no server, run `{rehome}`."


def _looks(folder: Path) -> list[dict[str, Any]]:
    # A copy that is missing or damaged must not stand in the way of the study itself.
    with (
        suppress(UserError),
        Database.open(folder, create=False) as copy,
        copy.snapshot() as connection,
    ):
        return shared_log.looks(connection)
    return []
