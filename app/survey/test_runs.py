"""The researcher's own runs through the live survey. They are kept in a database of their own.

Only the link that is made from the study's secret starts one, and none ends with a real code.
"""

import threading
from dataclasses import replace
from secrets import compare_digest

from rightreason.app.survey.drawing import Banner
from rightreason.app.survey.exchange import Exchange, Message, Reply
from rightreason.db.connection import engines
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork import Fieldwork
from rightreason.db.fieldwork.visits import Refusal, Visit
from rightreason.study.base import digest
from rightreason.study.spec.fielding import Exit
from rightreason.study.spec.study import Study

PARAMETER = "test_run"
FILE = "test-runs.sqlite"
# No participant's token has a full stop.
_MARK = "test."
_NO_EXIT = Exit(code="TEST-RUN", url=None)


def link_for_test_run(study: Study, url: str) -> str | None:
    """For the survey at `url`. A study without a secret has no such link."""
    key = _key(study)
    return key and f"{url.partition('?')[0]}?{PARAMETER}={key}"


def is_test_run(token: str) -> bool:
    return token.startswith(_MARK)


def _key(study: Study) -> str | None:
    return study.recruiter.secret and digest(study.recruiter.secret, PARAMETER)


class _Runs(Exchange):
    def banner(self, visit: Visit) -> Banner:
        return Banner(visit.arm, test_run=True)

    def _view(self, visit: Visit | None, status: str, notice: str | None = None) -> Reply:
        # A link can be passed on, and must not earn its holder a payment.
        return super()._view(visit and replace(visit, exit=_NO_EXIT), status, notice)


class LiveExchange(Exchange):
    """Serves participants, and hands a test run to an exchange of its own."""

    def __init__(self, field: Fieldwork) -> None:
        super().__init__(field)
        self._path = field.database.folder.resolve() / FILE
        self._opening = threading.Lock()
        self._opened: _Runs | None = None

    def close(self) -> None:
        if self._opened:
            self._opened.field.database.close()

    def enter(self, query: dict[str, str], token: str, admit_new: bool) -> Visit | Refusal:
        if PARAMETER not in query:
            return super().enter(query, token, admit_new)
        key = _key(self.field.study)
        # A recruiter's id shows that the link was handed out, and that this is a participant.
        recruited = self.recruiter_id(query)
        if recruited or not key or not compare_digest(key.encode(), query[PARAMETER].encode()):
            return Refusal.BAD_LINK
        runs = self._runs().field
        visit: Visit | Refusal | None = runs.resume(token.removeprefix(_MARK))
        if not isinstance(visit, Visit) or visit.ending or visit.version.id != runs.version.id:
            visit = runs.arrive()
        assert isinstance(visit, Visit), "simulated arrivals are never refused"
        return replace(visit, token=_MARK + visit.token)

    def _reply(self, message: Message) -> Reply:
        if not (is_test_run(message.token) and self._path.exists()):
            return super()._reply(message)
        return self._runs().reply(message.model_copy(update={"token": message.token[len(_MARK) :]}))

    def _runs(self) -> _Runs:
        with self._opening:
            if self._opened is None:
                url = engines.sqlite_url(self._path).render_as_string()
                database = Database.open(self._path.parent, url)
                manifest = self.field.version.manifest
                self._opened = _Runs(
                    Fieldwork(database, self.field.study, manifest, simulated=True)
                )
            return self._opened
