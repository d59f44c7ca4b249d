"""Withdrawing one participant: from the database, and from every copy within reach."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter
from sqlalchemy import Connection

from rightreason.db.connection import events, leases
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork.references import reference_from
from rightreason.db.home.record import SERVER_ROOT, Home, run_there
from rightreason.db.home.requests import ask, refuse_other_database
from rightreason.db.home.ssh import UnreachableError
from rightreason.db.ledger import BonusLedger
from rightreason.db.reading import lineage
from rightreason.db.withdrawal import copy_register, erasing, identities, receipts
from rightreason.db.withdrawal.copy_register import Copy
from rightreason.db.withdrawal.erasing import scrub, unfinished
from rightreason.db.withdrawal.identities import Identity, NobodyError
from rightreason.db.withdrawal.redacting import Redactor
from rightreason.db.withdrawal.sweeping import Sweep
from rightreason.db.withdrawal.traces import Trace, trace
from rightreason.study.errors import UserError

_logger = logging.getLogger(__name__)

WITHDRAWN_FILE = "withdrawn.txt"
"""The digest of each withdrawn token, kept outside the database so that it outlasts its loss."""

_POSTGRES_KEEPS = (
    "PostgreSQL's write-ahead log holds the erased rows until it is recycled, and so do any "
    "backups that the server makes itself."
)
_UNDER_WAY = (
    "A backup, restore, export, report or payment list is still being written, so no copy was "
    "changed. Let that end."
)


@dataclass(frozen=True, slots=True)
class Withdrawal:
    participant: str
    copies: tuple[Copy, ...]
    """Those that still hold the person, or may, each with its `reason`."""
    warning: str | None
    """Why erased bytes may linger in the database's files, if they may."""
    erased_now: bool = True
    """False if they had left the database before, by a withdrawal or a restore."""
    finished: bool = True
    """False if `withdraw` must be called again."""
    erased_from: tuple[Copy, ...] = ()
    missing: tuple[Copy, ...] = ()
    """Those that were deleted or moved from where they were written."""
    listed_pay: tuple[tuple[str, str], ...] = ()
    """Each decision and bonus that a payment list gave for them. Neither is stored any more."""
    bonus_sent: bool = False
    """Whether `prolific settle` has sent their bonus."""
    left_on_server: bool = False
    """Whether the server of a deployed study may still hold them, as it did not answer."""


def withdraw(
    folder: Path, person: str, *, database: str | None = None, missing_are_deleted: bool = False
) -> Withdrawal:
    """Erase whoever has this reference, recruiter id or pseudonym. A count of them stays.

    They also leave the backups, exports, reports, coding sheets and payment lists, on the server
    of a deployed study too. If one is out of reach, or the call is interrupted, calling it again
    finishes it.

    Args:
        folder: The study's folder.
        person: A reference, a recruiter id or a pseudonym.
        database: A database URL. By default `responses.db` in the folder.
        missing_are_deleted: Wait for no copy whose folder cannot be found.

    Returns:
        The `participant`, whether it is `finished`, the copies that they were `erased_from`, the
        `copies` that still hold them, and any `warning`.

    Example:
        >>> rightreason.withdraw("paid-study", "ann").erased_now
        True
    """
    who, home = identify(folder, person, database=database), Home.of(folder, database)
    if who in (finished := receipts.held(folder)):
        receipts.keep(folder, [each for each in finished if each != who])
        return Withdrawal(who.pseudonym, (), None, erased_now=False)
    with Database.open(folder, database, create=bool(home)) as opened:
        here = erase_here(opened, who, missing_are_deleted, keep_open=bool(home))
        if not home:
            return here
        done = _joined(here, _erase_there(opened.folder, home, who, missing_are_deleted))
        if done.finished:
            _finish(opened, who)
        return done


def erase_known(opened: Database, token_digests: set[str]) -> list[Withdrawal]:
    """Repeat withdrawals that were made on the other machine."""
    with opened.snapshot() as connection:
        people = {*identities.everyone(connection), *unfinished(connection).values()}
    return [erase_here(opened, who) for who in people if who.token_digest in token_digests]


def erase_here(
    opened: Database, who: Identity, missing_are_deleted: bool = False, *, keep_open: bool = False
) -> Withdrawal:
    """This machine's part. With `keep_open`, it stays on record as unfinished."""
    _remember(opened.folder, {who.token_digest})
    with opened.writing() as connection:
        if row := erasing.row_of(connection, who):
            _note(connection, who, [trace(connection, who)], {who.token_digest})
            erasing.erase(connection, row)
    # Whatever is copied from here on lacks them. What began earlier is waited for.
    with leases.no_copying(opened.folder) as alone:
        done = _sweep(opened, who, missing_are_deleted) if alone else _unswept(opened, who)
        obstacle = scrub(opened)
    finished = alone and not done.copies and not obstacle
    if finished and not keep_open:
        _finish(opened, who)
    warnings = (done.warning, obstacle, None if opened.file else _POSTGRES_KEEPS)
    warning = " ".join(filter(None, warnings)) or None
    return replace(done, warning=warning, erased_now=bool(row), finished=finished)


def _finish(opened: Database, who: Identity) -> None:
    with opened.writing() as connection:
        erasing.forget_notes(connection, who)
    erasing.empty_log(opened)


def _erase_there(folder: Path, home: Home, who: Identity, missing_are_deleted: bool) -> Withdrawal:
    machine = home.ssh or "server"
    try:
        said = ask(
            folder, home, "withdraw", who=asdict(who), missing_are_deleted=missing_are_deleted
        )
    except UserError as error:
        command = run_there("withdraw", reference_from(who.token_digest))
        reason = (
            f"{error} {command}" if home.ssh else f"{error} {command}, then bring the answers home."
        )
        left = Copy("the study and its backups", Path(SERVER_ROOT), reason, machine)
        return Withdrawal(
            who.pseudonym, (left,), None, erased_now=False, finished=False, left_on_server=True
        )
    for copies in ("copies", "erased_from", "missing"):
        said[copies] = [each | {"machine": machine} for each in said[copies]]
    return TypeAdapter(Withdrawal).validate_python(said)


def _joined(here: Withdrawal, there: Withdrawal) -> Withdrawal:
    return replace(
        here,
        copies=here.copies + there.copies,
        warning=" ".join(filter(None, (here.warning, there.warning))) or None,
        erased_now=here.erased_now or there.erased_now,
        finished=here.finished and there.finished,
        erased_from=here.erased_from + there.erased_from,
        missing=here.missing + there.missing,
        left_on_server=there.left_on_server,
    )


def _sweep(database: Database, who: Identity, missing_are_deleted: bool) -> Withdrawal:
    with database.snapshot() as connection:
        log = copy_register.full_log(connection)
        own_log = events.history(connection, simulated=who.simulated)
    sweep = Sweep(database, who, log)
    stays = sweep.stays()
    with database.writing() as connection:
        tokens = {who.token_digest, *(each.token_digest for each, _ in stays)}
        traces, digests = _note(connection, who, [each for _, each in stays], tokens)
    _remember(database.folder, digests)
    sweep.erase_databases(digests, traces)
    sweep.erase_files(redactor := Redactor(traces, who.recruit_digest))
    since = [event for event in own_log if event.arrivals >= who.number]
    sweep.find_missing(since, deleted=missing_are_deleted)
    bonus_sent = False
    with suppress(UserError):  # A damaged ledger is for `settle` to refuse.
        bonus_sent = BonusLedger(database.folder).has(who.recruit_digest)
    return Withdrawal(
        who.pseudonym,
        tuple(sweep.left),
        None,
        erased_from=tuple(sweep.erased),
        missing=tuple(sweep.missing),
        listed_pay=tuple({(row["decision"], row.get("bonus", "")): 0 for row in redactor.pay}),
        bonus_sent=bonus_sent,
    )


def _unswept(database: Database, who: Identity) -> Withdrawal:
    with database.snapshot() as connection:
        kinds = copy_register.recorded(database.folder, copy_register.full_log(connection))
    left = (Copy(kind, path, "It was not looked at.") for path, kind in kinds.items())
    return Withdrawal(who.pseudonym, tuple(left), _UNDER_WAY)


def _note(
    connection: Connection, who: Identity, found: Iterable[Trace], digests: set[str]
) -> tuple[list[Trace], set[str]]:
    """Add to what a later run needs to finish, and return all of it."""
    traces = list(found)
    for note in erasing.notes_on(connection, who):
        traces += [Trace(**each) for each in note.details.get("traces", ())]
        digests = digests.union(note.details.get("digests", ()))
    stays: dict[tuple[str, float], Trace] = {}
    for each in traces:
        # An earlier copy has only some of their answers.
        stays.setdefault((each.pseudonym, each.started_at), each).texts.update(each.texts)
    erasing.forget_notes(connection, who)
    stored = [asdict(each) for each in stays.values()]
    events.record(connection, "erasing", person=asdict(who), traces=stored, digests=sorted(digests))
    return list(stays.values()), digests


def identify(folder: Path, person: str, *, database: str | None = None) -> Identity:
    """Whom `withdraw` would erase. A deployed study's server knows more people than its copy."""
    home = Home.of(folder, database)
    if not home:
        with Database.open(folder, database, create=False) as opened:
            return _identify(opened, person)
    refuse_other_database(folder, home, database)
    unheard = None
    try:
        if found := ask(folder, home, "identify", person=person):
            return Identity(**found)
    except UnreachableError as error:
        unheard = UnreachableError(
            f"{error} {home.age} It does not show who that is, so nothing was erased. "
            f"{run_there('withdraw', person)}"
        )
    try:
        with Database.open(folder) as opened:
            who = _identify(opened, person)
    except NobodyError as error:
        raise unheard or error from None
    # Until it is a copy, the folder's database may give a pseudonym to someone else.
    if unheard and not home.copied_at and who.pseudonym == person.strip().upper():
        raise unheard
    return who


def remembered(folder: Path) -> set[str]:
    path = folder / WITHDRAWN_FILE
    return set(path.read_text("utf-8-sig", "replace").split()) if path.exists() else set()


def _identify(database: Database, typed: str) -> Identity:
    name = typed.strip().encode(errors="replace").decode()
    with database.snapshot() as connection:
        matches = identities.named(identities.everyone(connection), name)
        matches = matches or identities.named([*unfinished(connection).values()], name)

        def named_in(copy: Connection) -> list[Identity]:
            # Another run of the study gives the same pseudonyms to other people.
            found = identities.named(identities.everyone(copy), name)
            by_number = any(each.pseudonym == name.upper() for each in found)
            related = lineage.share_people if by_number else lineage.share_a_study
            return found if found and related(copy, connection) else []

        if not matches:
            # A restore may have left them in a copy alone.
            for path in copy_register.database_copies(database, copy_register.full_log(connection)):
                matches += copy_register.ask(path, named_in) or []
    matches = matches or identities.named(receipts.held(database.folder), name)
    if not matches:
        raise NobodyError(
            f"No participant has the reference, recruiter id or pseudonym '{name[:80]}'. Check it "
            "for a slip; or they may be erased already. References look like K7QM-3XWD-9FDA. "
            "Pseudonyms look like P000012, and are listed by `rightreason export`."
        )
    if not all(matches[0].is_same_person(each) for each in matches):
        others = sorted({each.pseudonym for each in matches} - {name.upper()})
        raise UserError(
            f"'{name}' is one person's pseudonym and also the recruiter id of {others[0]}. "
            f"Name {others[0]}, or the first person's recruiter id."
            if others
            else f"'{name}' is not in the database, and its copies give that pseudonym to "
            "different people. Name the person's reference or recruiter id."
        )
    return matches[-1]


def _remember(folder: Path, digests: set[str]) -> None:
    try:
        if new := digests - remembered(folder):
            with (folder / WITHDRAWN_FILE).open("a", encoding="utf-8") as file:
                file.write("".join(f"{digest}\n" for digest in sorted(new)))
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        _logger.warning("If the database is lost, a restore will miss this withdrawal: %s", error)
