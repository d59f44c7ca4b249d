"""Running a command on the study's server, through the user's own `ssh`, keys and config."""

import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from rightreason.study.errors import UserError

# ssh's config can pass both names to a shell, so only what a name needs is let through.
_DESTINATION = re.compile(
    r"(ssh://)?(\w[\w.-]*@)*(\w[\w.:-]*|\[[0-9a-f:]+\](:\d+)?)", re.ASCII | re.IGNORECASE
)
_OPTIONS = ("ConnectTimeout=15", "ServerAliveInterval=10", "ServerAliveCountMax=3")
_LOST = 255
_AS_ROOT = 'if [ "$(id -u)" = 0 ]; then exec "$@"; else exec sudo -n "$@"; fi'


class UnreachableError(UserError):
    """No whole answer came, so it is not known what the server did."""


@dataclass
class Session:
    output: IO[bytes]
    status: int = 0
    complaint: str = ""
    """The end of what was written to standard error. It and `status` are set when it is over."""


def check_destination(destination: str) -> str:
    if not _DESTINATION.fullmatch(destination):
        raise UserError(
            f"'{destination[:80]}' is not a destination for ssh. Give USER@HOST, "
            "ssh://USER@HOST:PORT, or a name from ~/.ssh/config, which is the place for options."
        )
    return destination


@contextmanager
def run_as_root(destination: str, command: Sequence[str], feed: IO[bytes]) -> Iterator[Session]:
    """Run `command` with the file `feed` as its input. The block reads its output to the end."""
    options = (part for option in _OPTIONS for part in ("-o", option))
    quoted = shlex.join(("sh", "-c", _AS_ROOT, "sh", *command))
    arguments = ["ssh", "-T", *options, "--", check_destination(destination), quoted]
    feed.seek(0)
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(arguments, stdin=feed, stdout=subprocess.PIPE, stderr=errors)
        except FileNotFoundError:
            raise UnreachableError("There is no `ssh` here. Install OpenSSH's client.") from None
        with process:
            assert process.stdout
            try:
                yield (session := Session(process.stdout))
            except BaseException:
                process.kill()
                raise
        errors.seek(0)
        session.status = process.returncode
        session.complaint = " ".join(errors.read().decode(errors="replace").splitlines()[-3:])
    if session.status == _LOST:
        raise UnreachableError(
            f"{destination} cannot be reached, or the connection was cut "
            f"({session.complaint or 'ssh gave no reason'})."
        )
