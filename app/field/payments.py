"""Lists of whom to approve, pay a bonus and ask for a return, for the recruiter's site."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pandas as pd

from rightreason.analysis.tables import read_table, write_csv
from rightreason.app.field import decisions
from rightreason.app.field.decisions import Claim, Line
from rightreason.db.backups.fetching import latest_answers
from rightreason.db.connection import events
from rightreason.db.fieldwork.participants import fold
from rightreason.db.ledger import BonusLedger
from rightreason.db.reading.looks import logbook
from rightreason.db.reading.records import Records
from rightreason.study.errors import UserError
from rightreason.study.files import write_text
from rightreason.study.load import load_study

_STATUS, _CODE = "Status", "Completion code"
_NOT_IDS = ("", "consent_revoked", "data_expired")
_FILES = ("approve.txt", "bonuses.txt", "payments.csv", "one-side-only.csv", "returns.txt")


@dataclass(frozen=True, slots=True)
class Payments:
    lines: tuple[Line, ...]
    currency: str
    bonus_total: Decimal
    one_sided: int
    left_out: dict[str, int]
    """Rows of the recruiter's file that name nobody or are still under way, by reason."""
    files: tuple[Path, ...]
    bonuses_sent: int = 0
    """People left out of bonuses.txt, because `prolific settle` has sent theirs."""
    notes: tuple[str, ...] = ()
    """Of people who are in no list, and whom you may have to pay by hand."""


def payments(
    folder: Path,
    out: Path,
    export: Path | None = None,
    *,
    id_column: str = "Participant id",
    database: str | None = None,
) -> Payments:
    """Write approval, bonus and return lists, checked against the recruiter's export if given.

    Args:
        folder: The study's folder.
        out: The folder to write to.
        export: The recruiter's export.
        id_column: Its column of ids.
        database: A database URL. By default `responses.db` in the folder.

    Returns:
        The `lines`, one for each person, the `bonus_total`, and the `files` written.

    Example:
        >>> len(rightreason.payments("paid-study", "to-pay").lines)
        1
    """
    study, out = load_study(folder), Path(out)
    prolific = study.recruiter.kind == "prolific"
    claims, left_out = _read_export(export, id_column, prolific) if export else (None, {})
    files = tuple(out / name for name in _FILES)
    if export and Path(export).resolve() in [path.resolve() for path in files]:
        raise UserError(f"{export} would be overwritten. Choose another --out folder.")
    with latest_answers(folder, database, needed=True):
        with Records.open(folder, database) as records:
            people, withdrawals = decisions.recruits(records), decisions.has_withdrawals(records)
            if not claims and all(person.source for person in people.values()):
                raise UserError(
                    "No real participant has a recruiter id, so there is nobody to pay. Ids are "
                    "stored once [recruiter] in study.toml has a `kind`. Imported people are paid "
                    "where they answered."
                )
            log_lists(records, out)
        lines = decisions.reconcile(study, people, claims, withdrawals=withdrawals)

        def listing(decision: str) -> str:
            return "".join(f"{line.recruiter_id}\n" for line in lines if line.decision == decision)

        due = [line for line in lines if line.bonus_is_due]
        sent = BonusLedger(Path(folder)).attempts(line.recruiter_id for line in due)
        bonuses = [line for line in due if line.recruiter_id not in sent]
        one_sided = [line for line in lines if claims is not None and line.found != "both"]
        write_text(files[0], listing("approve"))
        write_text(files[1], "".join(f"{line.recruiter_id},{line.bonus}\n" for line in bonuses))
        write_lines(files[2], lines)
        write_lines(files[3], one_sided)
        write_text(files[4], listing("ask to return"))
    total = sum((line.bonus for line in bonuses), decisions.NOTHING)
    currency = study.payment.currency
    in_doubt = [
        f"{line.recruiter_id}'s bonus of {line.bonus} may never have left: Prolific did not answer "
        "`prolific settle`. It is not in bonuses.txt. If Prolific does not show it, pay it there."
        for line in due
        if sent.get(line.recruiter_id) is False
    ]
    notes, accepted = (*in_doubt, *unwritten(lines)), sum(sent.values())
    return Payments(tuple(lines), currency, total, len(one_sided), left_out, files, accepted, notes)


def log_lists(records: Records, out: Path) -> None:
    """The lists hold recruiter ids, so `withdraw` must know of them."""
    with logbook(records.database, records.connection) as connection:
        events.record_copy(connection, "payments", out)


def write_lines(path: Path, lines: list[Line]) -> None:
    written = [line for line in lines if not line.may_have_withdrawn]
    write_csv(path, pd.DataFrame(written, columns=Line._fields).drop(columns="may_have_withdrawn"))


def unwritten(lines: list[Line]) -> tuple[str, ...]:
    """What the researcher must still decide about those whom `write_lines` leaves out."""
    return tuple(
        f"To review on the recruiter's site, and written to no file: {line.recruiter_id} "
        f"{line.reason}."
        for line in lines
        if line.may_have_withdrawn and line.status_at_recruiter != decisions.APPROVED
        if line.decision == "review"
    )


def _read_export(path: Path, column: str, has_status: bool) -> tuple[list[Claim], dict[str, int]]:
    """The recruiter's rows, and how many of them lead to no decision."""
    required, optional = ([column, _STATUS], []) if has_status else ([column], [_STATUS])
    table = read_table(path, required, [*optional, _CODE])
    left_out, claims = Counter(table.left_out), []
    for row in table.frame.to_dict("records"):
        if fold(row[column]) in _NOT_IDS:
            left_out["no participant id"] += 1
            continue
        status = decisions.tidy_status(row[_STATUS] or "blank") if _STATUS in row else ""
        if status in decisions.UNDER_WAY:
            left_out["still under way"] += 1
        claims.append(Claim(row[column], status, row.get(_CODE)))
    return claims, dict(left_out)
