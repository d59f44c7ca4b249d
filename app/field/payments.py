"""Who is owed what. Exclusion from the analysis plays no part in it."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from itertools import repeat
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from rightreason.analysis.tables import read_table, write_csv
from rightreason.db import events
from rightreason.db.looks import logbook
from rightreason.db.participants import fold
from rightreason.db.records import Participant, Records
from rightreason.study.errors import UserError
from rightreason.study.files import write_text
from rightreason.study.load import load_study
from rightreason.study.spec.fielding import Payment

Decision = Literal["approve", "already approved", "review", "nothing due"]

_STATUS = "Status"
_NOT_IDS = ("", "consent_revoked", "data_expired")
_AWAITING, _APPROVED = "awaiting review", "approved"
_GONE = ("returned", "timed out", "rejected", "screened out")
# An id comes from the entry link, and must not add a line, an amount or a formula to a list.
_PLAIN_ID = re.compile(r"\w[\w.@+=-]*")
_UNFINISHED = {
    "active": "has not finished yet",
    "expired": "did not finish",
    "no_consent": "declined consent",
    "failed_check": "failed the comprehension check",
    "unsuitable_device": "had an unsuitable device",
}


class Line(NamedTuple):
    recruiter_id: str
    decision: Decision
    reason: str
    bonus: Decimal
    found: Literal["both", "database only", "recruiter only"]
    status_here: str
    status_at_recruiter: str


@dataclass(frozen=True, slots=True)
class Payments:
    lines: tuple[Line, ...]
    currency: str
    bonus_total: Decimal
    one_sided: int
    left_out: dict[str, int]
    """Rows of the recruiter's file that name nobody, by reason."""
    files: tuple[Path, ...]


def payments(
    folder: Path,
    out: Path,
    export: Path | None = None,
    *,
    id_column: str = "Participant id",
    database: str | None = None,
) -> Payments:
    """Write approval and bonus lists, checked against the recruiter's export if one is given."""
    study, out = load_study(folder), Path(out)
    rules, prolific = study.payment, study.recruiter.kind == "prolific"
    listed, left_out = _read_export(export, id_column, prolific) if export else (None, {})
    files = tuple(out / name for name in ("approve.txt", "bonuses.txt", "payments.csv"))
    files += (out / "one-side-only.csv",)
    if export and Path(export).resolve() in [path.resolve() for path in files]:
        raise UserError(f"{export} would be overwritten. Choose another --out folder.")
    with Records.open(folder, database) as records:
        ids = records.recruiter_ids()
        people = {ids[each.id]: each for each in records.participants() if each.id in ids}
        if not people and not listed:
            raise UserError(
                "No real participant has a recruiter id, so there is nobody to pay. Ids are "
                "stored once [recruiter] in study.toml has a `kind`."
            )
        with logbook(records.database, records.connection) as connection:
            events.record_copy(connection, "payments", out)

    unmatched = dict(listed or {})
    lines = []
    for name, person in people.items():
        _, status = unmatched.pop(fold(name), (name, None))
        decision, reason = _decide(rules, name, person, status, checked=listed is not None)
        bonus = _bonus(rules, person) if person.status == "completed" else Decimal("0.00")
        found: Literal["both", "database only"] = "database only" if status is None else "both"
        lines.append(Line(name, decision, reason, bonus, found, person.status, status or ""))
    for name, status in unmatched.values():
        decision = "nothing due" if status in _GONE else "review"
        reason = "is not in the database: never arrived, was turned away, or withdrew"
        lines.append(Line(name, decision, reason, Decimal("0.00"), "recruiter only", "", status))
    # By id, because the order of arrival would match each id to its pseudonym.
    lines.sort(key=lambda line: fold(line.recruiter_id))

    approved = [line.recruiter_id for line in lines if line.decision == "approve"]
    bonuses = [line for line in lines if line.bonus and "approve" in line.decision]
    one_sided = [line for line in lines if listed is not None and line.found != "both"]
    write_text(files[0], "".join(f"{name}\n" for name in approved))
    write_text(files[1], "".join(f"{line.recruiter_id},{line.bonus}\n" for line in bonuses))
    for path, rows in zip(files[2:], (lines, one_sided), strict=True):
        write_csv(path, pd.DataFrame(rows, columns=Line._fields))
    total = sum((line.bonus for line in bonuses), Decimal("0.00"))
    return Payments(tuple(lines), rules.currency, total, len(one_sided), left_out, files)


def _read_export(
    path: Path, column: str, has_status: bool
) -> tuple[dict[str, tuple[str, str]], dict[str, int]]:
    """Each person's id and status at the recruiter, by folded id, and the rows left out."""
    required, optional = ([column, _STATUS], []) if has_status else ([column], [_STATUS])
    table = read_table(path, required, optional)
    left_out, listed = Counter(table.left_out), dict[str, tuple[str, str]]()
    statuses = table.frame[_STATUS].replace("", "blank") if _STATUS in table.frame else repeat("")
    for name, text in zip(table.frame[column], statuses, strict=False):
        if fold(name) in _NOT_IDS:
            left_out["no participant id"] += 1
            continue
        status = " ".join(re.split(r"[\s_-]+", fold(text)))
        earlier = listed.get(fold(name), (name, status))[1]
        listed[fold(name)] = (name, status if earlier == status else f"{earlier}; {status}")
    return listed, dict(left_out)


def _decide(
    rules: Payment, name: str, person: Participant, status: str | None, *, checked: bool
) -> tuple[Decision, str]:
    if person.status != "completed":
        claims_pay = status is not None and status not in (*_GONE, "active")
        return "review" if claims_pay else "nothing due", _UNFINISHED[person.status]
    if checked and status is None:
        return "review", "finished, but is not in the recruiter's file"
    if status and status not in (_AWAITING, _APPROVED):
        return "review", f"finished, but the recruiter's status is {status}"
    if not _PLAIN_ID.fullmatch(name):
        return "review", "finished, but the id holds characters that could corrupt a list"
    if status == _APPROVED:
        return "already approved", "finished"
    if person.failed_attention > rules.max_failed_attention:
        return "review", f"finished, but failed {person.failed_attention} attention checks"
    return "approve", "finished"


def _bonus(rules: Payment, person: Participant) -> Decimal:
    earned = Decimal(str(rules.bonus_per_correct)) * person.right_judgements
    if rules.max_bonus is not None:
        earned = min(earned, Decimal(str(rules.max_bonus)))
    return earned.quantize(Decimal("0.01"), ROUND_HALF_UP)
