"""Versions of a study, kept whole in the database so that people can finish the one they began."""

import time
from functools import lru_cache, partial

from pydantic import ValidationError
from sqlalchemy import Connection, func, insert, select

from rightreason.db.connection import events
from rightreason.db.connection.errors import DamagedError
from rightreason.db.connection.tables import participants, versions
from rightreason.study.base import digest
from rightreason.study.errors import UserError
from rightreason.study.manifest import Manifest
from rightreason.study.plan.itinerary import Itinerary
from rightreason.study.plan.pages import Page, screening
from rightreason.study.spec.study import Study

_PEOPLE_CACHED = 2048
_SCREENINGS_CACHED = 256
_TRIALS_CACHED = 250_000


class Version:
    """A study and its manifest. Its unversioned tables, such as [fielding], may be out of date."""

    def __init__(
        self, study: Study, manifest: Manifest, hashes: tuple[str, str] | None = None
    ) -> None:
        self.study, self.manifest = study, manifest
        self.study_hash, self.manifest_hash = hashes or (study.version, manifest.version)
        self.id = digest(self.study_hash, self.manifest_hash)
        self._screening = lru_cache(_SCREENINGS_CACHED)(partial(screening, study, manifest))
        # An itinerary keeps about 200 bytes a trial.
        trials = sum(b.draw or sum(t.count for t in study.trials_in(b)) for b in study.blocks)
        people = min(_PEOPLE_CACHED, max(_TRIALS_CACHED // max(trials, 1), 64))
        self._plan = lru_cache(people)(partial(Itinerary, study, manifest))
        self._opening = self._screening(0)
        self.screening_pages = len(self._opening)

    def page(self, number: int, arm: str | None, place: int | None, position: int) -> Page:
        """The page at this position for the participant with this arrival number and place."""
        if position < self.screening_pages:
            # People differ here only in the order of their options.
            page = self._opening[position]
            return self._screening(number)[position] if page.asked or page.unasked else page
        return self._plan(arm, place)[position - self.screening_pages]

    def length(self, arm: str | None) -> int:
        """How many pages someone in this arm gets. Before randomisation, the first arm's."""
        return self.screening_pages + len(self._plan(arm or self.study.arm_names[0], 0))


def store(connection: Connection, version: Version) -> None:
    if connection.execute(select(versions.c.id).where(versions.c.id == version.id)).first():
        return
    connection.execute(
        insert(versions).values(
            id=version.id,
            study_hash=version.study_hash,
            manifest_hash=version.manifest_hash,
            study=version.study.model_dump_json(),
            manifest=version.manifest.model_dump_json(),
            created_at=time.time(),
        )
    )


def load(connection: Connection, name: str) -> Version:
    row = connection.execute(select(versions).where(versions.c.id == name)).one()
    try:
        study = Study.model_validate_json(row.study)
        manifest = Manifest.model_validate_json(row.manifest)
    except ValidationError as error:
        if error.errors()[0]["type"] in ("json_invalid", "missing", "model_type"):
            raise DamagedError.in_row("The database", f"version {name} of the study") from None
        raise UserError(
            f"Version {name} of the study was stored by a newer rightreason. Upgrade rightreason."
        ) from None
    return Version(study, manifest, (row.study_hash, row.manifest_hash))


def in_order_of_use(connection: Connection, simulated: bool) -> list[str]:
    """The ids of the versions that a cohort began, even if all who did have withdrawn."""
    kept = events.history(connection, "versions", simulated=simulated)
    used = select(participants.c.version).filter_by(simulated=simulated)
    used = used.group_by(participants.c.version).order_by(func.min(participants.c.number))
    earlier = [name for event in kept for name in event.details["order"]]
    return list(dict.fromkeys((*earlier, *connection.scalars(used))))


def keep_order(connection: Connection, simulated: bool) -> None:
    """Call it before someone is erased: a version's name is its place in this order."""
    order = in_order_of_use(connection, simulated)
    kept = events.history(connection, "versions", simulated=simulated)
    if not any(event.details["order"] == order for event in kept):
        events.record(connection, "versions", simulated=simulated, order=order)


def names(connection: Connection) -> list[str]:
    """Every version's id, oldest first."""
    return list(connection.scalars(select(versions.c.id).order_by(versions.c.created_at)))
