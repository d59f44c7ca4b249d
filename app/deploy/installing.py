"""Putting a deployed folder on a server over ssh."""

import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rightreason.app.deploy.address import Address
from rightreason.app.deploy.doctor import Diagnosis, doctor
from rightreason.db.home.record import SERVER_ROOT, Home
from rightreason.db.home.requests import ask
from rightreason.db.home.ssh import UnreachableError, run_as_root
from rightreason.study.errors import UserError

LEAST_PYTHON = (3, 11)
_SCRIPTS = Path(__file__).parent / "templates"


@dataclass(frozen=True, slots=True)
class Server:
    """What a server holds before anything is uploaded."""

    ssh: str
    study: str | None
    """The name of the folder that its study came from."""
    deployment: str | None
    """None also for a study that an earlier release deployed."""

    @classmethod
    def inspect(cls, ssh: str) -> Self:
        with (
            tempfile.TemporaryFile() as nothing,
            run_as_root(ssh, _script("inspect.sh", SERVER_ROOT), nothing) as session,
        ):
            lines = session.output.read().decode(errors="replace").splitlines()
        if session.status:
            raise UserError(
                f"{ssh} would not run a command as root ({session.complaint}). Log in as root, or "
                "as a user whom sudo asks for no password."
            )
        said = (line.split(" ", 2) for line in lines if line.startswith("rightreason "))
        facts = {words[1]: words[2] for words in said if len(words) == 3 and words[2]}
        python = facts.get("python")
        if not python or tuple(map(int, python.split(".")[:2])) < LEAST_PYTHON:
            raise UserError(
                f"{ssh} has {f'Python {python}' if python else 'no python3'}, and the study needs "
                "3.11 or later, as in Debian 12 or Ubuntu 24.04. Nothing was uploaded."
            )
        return cls(ssh, facts.get("study"), facts.get("deployment"))

    def install(
        self, bundle: Path, answers: Path | None, same_study: bool, announce: Callable[[str], None]
    ) -> None:
        command = _script("receive.sh", *(["--same-study"] if same_study else []))
        with tempfile.TemporaryFile() as packed:
            with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
                for path in bundle.iterdir():
                    archive.add(path, path.name)
                if answers:
                    archive.add(answers, "answers.db")
            announce(f"Uploading {packed.tell() / 10**6:.1f} MB to {self.ssh}.")
            try:
                with run_as_root(self.ssh, command, packed) as session:
                    for line in session.output:
                        announce(line.decode(errors="replace").rstrip())
            except UnreachableError as error:
                raise UnreachableError(f"{error} No answer is lost. Run this again.") from None
        if session.status:
            raise UserError(
                f"The installation on {self.ssh} did not succeed. Mend what it reported, and run "
                f"this again. {session.complaint}".rstrip()
            )


def examine(folder: Path, home: Home, address: Address) -> Diagnosis:
    """`doctor` from this machine, since the server cannot see its own firewall."""
    if not address.local:
        return doctor(home.url)
    with tempfile.TemporaryDirectory() as scratch:
        authority = Path(scratch) / "root.crt"
        authority.write_text(ask(folder, home, "authority"), encoding="utf-8")
        return doctor(home.url, ca_file=authority)


def _script(name: str, *arguments: str) -> tuple[str, ...]:
    return ("bash", "-c", (_SCRIPTS / name).read_text(encoding="utf-8"), name, *arguments)
