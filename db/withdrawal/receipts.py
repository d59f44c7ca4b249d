"""Withdrawals that a fetch finished, kept until `withdraw` has confirmed them."""

import json
from dataclasses import asdict
from pathlib import Path

from rightreason.db.withdrawal.identities import Identity
from rightreason.study.errors import UserError
from rightreason.study.files import write_text

FILE = "withdrawn-unconfirmed.json"


def held(folder: Path) -> list[Identity]:
    path = Path(folder) / FILE
    try:
        return [Identity(**each) for each in json.loads(path.read_text("utf-8-sig"))]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError):
        raise UserError(f"{path} is damaged. Delete it: those in it are erased already.") from None


def keep(folder: Path, people: list[Identity]) -> None:
    """Keep these and no others."""
    if people:
        write_text(Path(folder) / FILE, json.dumps([asdict(each) for each in people]))
    else:
        (Path(folder) / FILE).unlink(missing_ok=True)
