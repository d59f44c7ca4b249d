"""Recognising one person in a database and in its copies, also after they are erased."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from rightreason.db.connection import tables
from rightreason.db.fieldwork.participants import fold, pseudonym
from rightreason.db.fieldwork.references import as_reference, reference_from, token_digest
from rightreason.study.errors import UserError


class NobodyError(UserError):
    """No participant goes by that name."""


@dataclass(frozen=True, slots=True)
class Identity:
    """It holds hashes only, so it can be stored while its person is being erased."""

    simulated: bool
    number: int
    started_at: float
    token_digest: str
    recruit_digest: str | None

    @property
    def pseudonym(self) -> str:
        return pseudonym(self.simulated, self.number)

    def is_same_person(self, other: "Identity") -> bool:
        """Someone whom a restore dropped can enter again, with a new token."""
        return self.token_digest == other.token_digest or (
            self.recruit_digest is not None and self.recruit_digest == other.recruit_digest
        )


def everyone(connection: Connection) -> list[Identity]:
    people = tables.participants
    query = select(
        *people.c["simulated", "number", "started_at", "token"], tables.recruits.c.folded_id
    )
    return [
        Identity(
            row.simulated,
            row.number,
            row.started_at,
            token_digest(row.token),
            row.folded_id and token_digest(row.folded_id),
        )
        for row in connection.execute(query.outerjoin_from(people, tables.recruits))
    ]


def named(people: list[Identity], name: str) -> list[Identity]:
    """Whoever has this pseudonym, recruiter id or reference."""
    recruit, reference = token_digest(fold(name)), as_reference(name)
    return [
        person
        for person in people
        if person.pseudonym == name.upper()
        or person.recruit_digest == recruit
        or (reference and reference_from(person.token_digest) == reference)
    ]
