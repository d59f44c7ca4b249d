"""`home.json`: the folder's record that its study lives on a server. It holds no secret.

While it exists, the folder's database is only a copy of the server's.
"""

import shlex
import time
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from rightreason.db.connection import engines
from rightreason.db.connection.events import in_utc
from rightreason.study.errors import UserError
from rightreason.study.files import write_text

HOME_FILE = "home.json"
SERVER_ROOT = "/srv/rightreason"
DEPLOYMENT_FILE = "deployment.txt"
"""In the study's folder on the server: the `deployment` of the record that leads there."""


class Home(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    url: str
    deployment: str
    """Tells this study from any other that its server is given later."""
    ssh: str | None = None
    """None if it was deployed by hand."""
    copied_at: float | None = None
    """The moment that the folder's copy of the answers shows."""

    @classmethod
    def of(cls, folder: Path | str, database: str | None = None) -> Self | None:
        """Where the study lives, or None if a command can act on this database as it is.

        Servers that were set up by hand may share a database, which `database` then names.
        """
        path = Path(folder) / HOME_FILE
        if not path.is_file():
            return None
        try:
            home = cls.model_validate_json(path.read_text("utf-8-sig", "replace"))
        except ValidationError:
            raise UserError(
                f"{path}, which says where the study lives, is damaged or from a newer release. "
                "Upgrade rightreason, or delete the file and run `rightreason deploy` again with "
                "--same-study."
            ) from None
        return home if home.ssh or is_the_copy(folder, database) else None

    def save(self, folder: Path) -> None:
        write_text(folder / HOME_FILE, self.model_dump_json(indent=2) + "\n")

    @property
    def age(self) -> str:
        """A sentence on how old the copy is."""
        if self.copied_at is None:
            return "Its answers have never been brought home."
        minutes = max(round((time.time() - self.copied_at) / 60), 0)
        hours = minutes // 60
        old = f"{hours // 24} days" if hours >= 48 else f"{hours} h {minutes % 60} min"
        return f"The copy here is from {in_utc(self.copied_at)}, so it is {old} old."


def is_the_copy(folder: Path | str, database: str | None) -> bool:
    """Whether `database` names the folder's own file."""
    return engines.locate(Path(folder), database) == engines.locate(Path(folder), None)


def run_there(command: str, *arguments: str) -> str:
    """A sentence that gives the command as it is typed on the server."""
    return f"On the server, run: {shlex.join(('rightreason', command, 'study', *arguments))}"
