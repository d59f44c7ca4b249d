"""Who is approved, asked to return or left for review. The analysis's exclusions play no part."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import ROUND_HALF_UP, Decimal
from typing import Literal, NamedTuple

from rightreason.db.fieldwork.participants import fold
from rightreason.db.reading.records import Participant, Records
from rightreason.db.withdrawal import remembered
from rightreason.study.spec.fielding import Ending, Payment
from rightreason.study.spec.study import Study

Decision = Literal["approve", "already approved", "ask to return", "review", "wait", "nothing due"]

AWAITING, APPROVED = "awaiting review", "approved"
UNDER_WAY = ("reserved", "active")
NOTHING = Decimal("0.00")

_GONE = ("returned", "timed out", "rejected", "screened out")
# An id comes from the entry link, and must not add a line, an amount or a formula to a list.
_PLAIN_ID = re.compile(r"\w[\w.@+=-]*")
_UNFINISHED = {
    "active": "has not finished",
    "expired": "did not finish",
    "no_consent": "declined consent",
    "failed_check": "failed the comprehension check",
    "unsuitable_device": "had an unsuitable device",
}
_ABSENT = "is not in the database: never arrived, was turned away, or withdrew"


class Claim(NamedTuple):
    """One submission, as the recruiter lists it."""

    recruiter_id: str
    status: str
    """As `tidy_status` gives it. Empty if the recruiter has no statuses."""
    code: str | None
    """What was entered. None if the recruiter's list does not say."""


class Line(NamedTuple):
    recruiter_id: str
    decision: Decision
    reason: str
    bonus: Decimal
    found: Literal["both", "database only", "recruiter only"]
    status_here: str
    status_at_recruiter: str
    may_have_withdrawn: bool = False
    """Then their id is shown, and written to no file."""

    @property
    def bonus_is_due(self) -> bool:
        return bool(self.bonus) and self.decision in ("approve", "already approved")


def tidy_status(text: str) -> str:
    return " ".join(re.split(r"[\s_-]+", fold(text)))


def recruits(records: Records) -> dict[str, Participant]:
    """The participants, by their recruiter id."""
    ids = records.recruiter_ids()
    return {ids[each.id]: each for each in records.participants() if each.id in ids}


def has_withdrawals(records: Records) -> bool:
    return bool(records.withdrawals().total() or remembered(records.database.folder))


def reconcile(
    study: Study,
    people: Mapping[str, Participant],
    claims: Iterable[Claim] | None,
    *,
    withdrawals: bool = False,
) -> list[Line]:
    """One decision for each person on either side. `claims` is None without a recruiter's list."""
    listed = _one_each(claims or ())
    lines = []
    for name, person in people.items():
        claim = listed.pop(fold(name), None)
        if person.source:
            continue  # They were recruited and paid elsewhere.
        if claim and claim.status in UNDER_WAY:
            decision: tuple[Decision, str] = "wait", "is still under way at the recruiter"
        elif person.status == "completed":
            decision = _for_finisher(study, person, claim, checked=claims is not None)
        elif claim:
            decision = _for_unfinished(study, claim, _UNFINISHED[person.status])
        else:
            asks = (
                claims is None and study.recruiter.kind == "prolific" and person.status != "active"
            )
            decision = "ask to return" if asks else "nothing due", _UNFINISHED[person.status]
        bonus = earned_bonus(study.payment, person) if person.status == "completed" else NOTHING
        side: Literal["both", "database only"] = "both" if claim else "database only"
        status = claim.status if claim else ""
        lines.append(Line(name, *decision, bonus, side, person.status, status))
    for claim in listed.values():
        if claim.status not in UNDER_WAY:
            decision = _for_unfinished(study, claim, _ABSENT)
            # No trace of who withdrew is kept, so it may be anyone who was not turned away.
            erased = withdrawals and not _entered(study, claim, "full", "closed")
            if (claim.code is None or erased) and decision[0] == "ask to return":
                # Only the code tells someone who was turned away from a finisher who withdrew.
                decision = "review", _ABSENT
            name, status = claim.recruiter_id, claim.status
            lines.append(Line(name, *decision, NOTHING, "recruiter only", "", status, erased))
    # By id, because the order of arrival would match each id to its pseudonym.
    return sorted(map(_listable, lines), key=lambda line: fold(line.recruiter_id))


def _one_each(claims: Iterable[Claim]) -> dict[str, Claim]:
    """By folded id. Rows that disagree give a status that no rule knows, and so go to review."""
    rows = defaultdict(list)
    for claim in claims:
        rows[fold(claim.recruiter_id)].append(claim)
    merged = {}
    for name, theirs in rows.items():
        theirs = [claim for claim in theirs if claim.status not in UNDER_WAY] or theirs[:1]
        statuses = [*dict.fromkeys(claim.status for claim in theirs)]
        status = statuses[0] if set(statuses) <= set(_GONE) else "; ".join(statuses)
        merged[name] = theirs[-1]._replace(status=status)
    return merged


def _for_finisher(
    study: Study, person: Participant, claim: Claim | None, *, checked: bool
) -> tuple[Decision, str]:
    if checked and claim is None:
        return "review", "finished, but is not in the recruiter's file"
    status = claim.status if claim else ""
    if status not in ("", AWAITING, APPROVED):
        return "review", f"finished, but the recruiter's status is {status}"
    if status == APPROVED:
        return "already approved", "finished"
    if (failed := person.failed_attention) > study.payment.max_failed_attention:
        checks = "check" if failed == 1 else "checks"
        return "review", f"finished, but failed {failed} attention {checks}"
    if claim and claim.code is not None and not _entered(study, claim, "completed"):
        return "approve", "finished, though the code for finishing was not entered"
    return "approve", "finished"


def _for_unfinished(study: Study, claim: Claim, reason: str) -> tuple[Decision, str]:
    if claim.status in _GONE:
        return "nothing due", reason
    if _entered(study, claim, "completed"):
        # The code was passed around, or these answers are an older copy.
        return "review", f"{reason}; yet entered the code for finishing"
    if study.recruiter.kind == "prolific" and claim.status == AWAITING:
        return "ask to return", reason
    return "review", reason


def _entered(study: Study, claim: Claim, *endings: Ending) -> bool:
    codes = {fold(study.exit(ending).code) for ending in endings}
    return bool(claim.code) and fold(claim.code or "") in codes


def _listable(line: Line) -> Line:
    listed = line.decision in ("approve", "already approved", "ask to return")
    if not listed or _PLAIN_ID.fullmatch(line.recruiter_id):
        return line
    reason = f"{line.reason}, but the id holds characters that could corrupt a list"
    return line._replace(decision="review", reason=reason)


def earned_bonus(rules: Payment, person: Participant) -> Decimal:
    earned = Decimal(str(rules.bonus_per_correct)) * Decimal(f"{person.credit:.6f}")
    if rules.max_bonus is not None:
        earned = min(earned, Decimal(str(rules.max_bonus)))
    return earned.quantize(NOTHING, ROUND_HALF_UP)
