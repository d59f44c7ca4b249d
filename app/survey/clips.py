"""Serving clips: only those that a manifest names, and only as they were rendered."""

import logging
from collections.abc import Iterable
from email.utils import formatdate
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from rightreason.app.survey.assets import MEDIA_TYPES
from rightreason.study.files import file_sha256
from rightreason.study.manifest import CLIPS, Manifest

_logger = logging.getLogger("rightreason.survey")


# Streaming a file costs three trips to a worker thread, far more than reading a small one.
SMALL_BYTES = 2**20
FOR_A_DAY = "public, max-age=86400"
# 1 January 2000. The true dates would show the order of rendering, and so the agents' roles.
DATED = 946_684_800


def clip_hashes(manifests: Iterable[Manifest]) -> dict[str, str]:
    """The SHA-256 of every file that may be served, by its name."""
    return {name: clip.sha256 for each in manifests for name, clip in each.clips.items()}


class Clips:
    def __init__(self, folder: Path, manifests: Iterable[Manifest]) -> None:
        self._folder = Path(folder) / CLIPS
        self._hashes = clip_hashes(manifests)
        self._checked: dict[str, tuple[object, bool]] = {}

    async def serve(self, request: Request) -> Response:
        name = request.path_params["name"]
        if name not in self._hashes or not await self.is_intact(name):
            raise HTTPException(404)
        path = self._folder / name
        stat = path.stat()
        headers = {
            "accept-ranges": "bytes",
            "cache-control": FOR_A_DAY,
            "etag": f'"{self._hashes[name][:32]}"',
            "last-modified": formatdate(DATED, usegmt=True),
        }
        media_type = MEDIA_TYPES.get(path.suffix)
        if stat.st_size <= SMALL_BYTES and "range" not in request.headers:
            return Response(path.read_bytes(), headers=headers, media_type=media_type)
        return FileResponse(path, headers=headers, media_type=media_type, stat_result=stat)

    async def is_intact(self, name: str) -> bool:
        """Hashes the file when it is first asked for, and again whenever it is touched."""
        path = self._folder / name
        stat = path.stat() if path.is_file() else None
        stamp = stat and (stat.st_size, stat.st_mtime_ns)
        if name not in self._checked or self._checked[name][0] != stamp:
            sha256 = await run_in_threadpool(file_sha256, path) if stat else None
            self._checked[name] = stamp, sha256 == self._hashes[name]
            if sha256 != self._hashes[name]:
                fault = "has changed since it was rendered" if stat else "is missing"
                _logger.error("%s %s, so it is not served. Render the study again.", path, fault)
        return self._checked[name][1]
