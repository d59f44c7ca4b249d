"""What one person is owed, to be said before a withdrawal erases it."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from rightreason.app.field.decisions import earned_bonus
from rightreason.db.home.record import Home
from rightreason.db.home.requests import ask
from rightreason.db.reading.records import Records
from rightreason.db.withdrawal.identities import Identity, everyone
from rightreason.study.errors import UserError
from rightreason.study.load import load_study


def owed(folder: Path, who: Identity, database: str | None) -> str | None:
    """A sentence, or None if they are erased already."""
    home = Home.of(folder, database)
    if home:
        with suppress(UserError):
            said: str | None = ask(folder, home, "owed", who=asdict(who))
            return said
    said = owed_here(folder, who, database)
    return f"{said} The server may know more. {home.age}" if said and home else said


def owed_here(folder: Path, who: Identity, database: str | None) -> str | None:
    try:
        rules = load_study(folder).payment
        with Records.open(folder, database) as records:
            if who.simulated or who not in everyone(records.connection):
                return None
            person = next(each for each in records.participants() if each.id == who.pseudonym)
    except UserError as error:
        # Erasing its person is how a damaged answer is mended.
        return f"What {who.pseudonym} is owed is not known. {error}"
    if person.status != "completed":
        return f"{who.pseudonym} has not finished, and has earned no bonus."
    bonus = earned_bonus(rules, person)
    extra = f"a bonus of {bonus} {rules.currency}" if bonus else "no bonus"
    return f"{who.pseudonym} finished, and is owed the reward and {extra}, less what you have paid."
