"""Everything that the survey's port answers over HTTP."""

import asyncio
import logging
import shutil
import time
from base64 import urlsafe_b64encode
from dataclasses import asdict
from hashlib import sha256

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from rightreason.app.survey import drawing
from rightreason.app.survey.admission import Admission
from rightreason.app.survey.assets import asset
from rightreason.app.survey.clips import Clips
from rightreason.app.survey.entry_link import read_link
from rightreason.app.survey.exchange import Exchange
from rightreason.db.connection.errors import StorageError
from rightreason.db.fieldwork.visits import Refusal, Visit

_logger = logging.getLogger("rightreason.survey")

MAX_ENTRY_BYTES = 1024
SHORTEST_ENTRY_KEY = 32
HEALTH_SECONDS = 1
UNCACHED = {"cache-control": "no-store"}
# Streamlit's own dialogs are in English, and would cover the page during an outage.
HOST_CONFIG = {"metricsUrl": "off", "blockErrorDialogs": True}


class Site:
    def __init__(self, exchange: Exchange, clips: Clips, admission: Admission) -> None:
        self._exchange, self._clips, self._admission = exchange, clips, admission
        self._study = exchange.field.study
        self._shell = drawing.shell(self._study)
        self._health_lock = asyncio.Lock()
        self._health_expires = 0.0
        self._fault: str | None = None
        self.app = Starlette(
            routes=[
                Route("/", self.shell),
                Route("/enter", self.enter, methods=["POST"]),
                Route("/health", self.health),
                Route("/checkup", self.checkup),
                Route("/clips/{name}", clips.serve),
                Route("/assets/{path:path}", asset),
                Route("/static/{path:path}", asset),
                Route("/_stcore/host-config", self.host_config),
            ]
        )
        self.app.router.redirect_slashes = False

    async def shell(self, _: Request) -> Response:
        """Stores nothing, so a link checker or a chat's preview is never a participant."""
        return HTMLResponse(self._shell, headers=UNCACHED)

    async def host_config(self, request: Request) -> Response:
        # Streamlit hangs up when an allowed origin tells it to, as our page does at an ending.
        ours = [f"{scheme}://{request.headers.get('host')}" for scheme in ("http", "https")]
        return JSONResponse(HOST_CONFIG | {"allowedOrigins": ours}, headers=UNCACHED)

    async def enter(self, request: Request) -> Response:
        """Trade the entry link, and a token if the browser has one, for a token or a notice."""
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_ENTRY_BYTES:
                raise HTTPException(413)
        query = read_link(request.scope["query_string"].decode("latin-1"), self._study.recruiter)
        token, key = body.decode("latin-1"), request.headers.get("x-entry-key", "")
        try:
            outcome = await run_in_threadpool(self._admit, query, token, key)
        except StorageError:
            reply = {"html": drawing.unavailable(self._study), "retry": True}
        else:
            if isinstance(outcome, Visit):
                reply = {"token": outcome.token, "restarted": self._exchange.preview}
            else:
                recruiter_id = self._exchange.recruiter_id(query or {})
                html = drawing.refusal(self._study, outcome, recruiter_id)
                reply = {"html": html, "retry": outcome in (Refusal.BUSY, Refusal.PAUSED)}
        return JSONResponse(reply, headers=UNCACHED)

    def _admit(self, query: dict[str, str] | None, token: str, key: str) -> Visit | Refusal:
        if query is None:
            return Refusal.BAD_ID
        minted = _token_for(key, token)
        for known in [each for each in (token, minted) if each] or [""]:
            outcome = self._exchange.enter(query, known, admit_new=False)
            if outcome is not Refusal.BUSY:
                return outcome
        if self._admission.reserve():
            try:
                outcome = self._exchange.enter(query, minted, admit_new=True)
            finally:
                if not isinstance(outcome, Visit):
                    self._admission.release()
        return outcome

    async def health(self, _: Request) -> Response:
        """200 if an answer could be committed now. The cause of a 503 goes to the console only."""
        async with self._health_lock:
            if time.monotonic() >= self._health_expires:
                await run_in_threadpool(self._check_storage)
                self._health_expires = time.monotonic() + HEALTH_SECONDS
        status, code = ("storage fault", 503) if self._fault else ("ok", 200)
        traffic = self._admission.traffic()
        # A crowded server still serves those under way, so a proxy must not take it for dead.
        crowd = {"crowded": True, **asdict(traffic)} if traffic.warning else {}
        return JSONResponse({"status": status, **crowd}, code, headers=UNCACHED)

    async def checkup(self, _: Request) -> Response:
        """What `doctor` cannot see without enrolling. It names only the playback check's clip."""
        field = self._exchange.field
        manifest, file = field.version.manifest, field.database.file
        sample = manifest.device_clip
        report = {
            "traffic": asdict(self._admission.traffic()),
            "free_bytes": shutil.disk_usage(file.parent).free if file else None,
            "clips": len(manifest.clips),
            "damaged_clips": sum([not await self._clips.is_intact(n) for n in manifest.clips]),
            "sample": {"name": sample, "sha256": manifest.clips[sample].sha256},
        }
        return JSONResponse(report, headers=UNCACHED)

    def _check_storage(self) -> None:
        try:
            self._exchange.field.database.check_writable()
        except StorageError as error:
            if self._fault is None:
                _logger.error("The health check failed. %s", error)
            self._fault = str(error)
        else:
            self._fault = None


def _token_for(key: str, stale: str) -> str:
    """The token that every tab of one browser would get, so that they enter as one person.

    The tabs share a random key while they enter. Without one, the database mints the token. A
    stale token is mixed in, so that someone who withdrew never gets their old one back.
    """
    if len(key) < SHORTEST_ENTRY_KEY:
        return ""
    return urlsafe_b64encode(sha256(f"{key} {stale}".encode()).digest()).decode().rstrip("=")
