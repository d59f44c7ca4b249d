"""Scripts and styles, ours and Streamlit's: compressed once, then cached by the browser."""

import gzip
import hashlib
import re
from functools import cache
from pathlib import Path

import streamlit
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

OURS = Path(__file__).parent / "static"
STREAMLITS = Path(streamlit.__file__).parent / "static"
FOR_EVER = "public, max-age=31536000, immutable"
# Not the mimetypes module: on Windows it reads the registry, which may call scripts plain text.
MEDIA_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".mp4": "video/mp4",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".gz": "application/gzip",
    ".pdf": "application/pdf",
}


@cache
def our_folder() -> str:
    """A URL folder that changes with the files, so that no browser keeps an old one."""
    contents = b"".join(path.read_bytes() for path in sorted(OURS.iterdir()))
    return f"assets/{hashlib.sha256(contents).hexdigest()[:12]}"


@cache
def control_scripts() -> list[str]:
    return sorted(path.name for path in OURS.glob("widget-*.js"))


@cache
def streamlit_script() -> str:
    """The URL of Streamlit's front end. Its style sheet holds only fonts, which we do not use."""
    index = (STREAMLITS / "index.html").read_text(encoding="utf-8")
    return re.findall(r'<script type="module"[^>]* src="\./([^"]+)"', index)[0]


@cache
def files() -> dict[str, Path]:
    """Every script and style, by its path in a URL."""
    ours = {f"/{our_folder()}/{path.name}": path for path in OURS.iterdir()}
    scripts = (STREAMLITS / "static" / "js").glob("*.js")
    return ours | {f"/static/js/{path.name}": path for path in scripts}


@cache
def _contents(path: Path, compressed: bool) -> bytes:
    return gzip.compress(path.read_bytes()) if compressed else path.read_bytes()


def compress_ahead() -> None:
    """The one file that is large enough to hold up everyone else."""
    _contents(files()[f"/{streamlit_script()}"], True)


async def asset(request: Request) -> Response:
    path = files().get(request.scope["path"])
    if path is None:
        raise HTTPException(404)
    compressed = "gzip" in request.headers.get("accept-encoding", "")
    headers = {"cache-control": FOR_EVER, "vary": "accept-encoding"}
    if compressed:
        headers["content-encoding"] = "gzip"
    media_type = MEDIA_TYPES.get(path.suffix)
    return Response(_contents(path, compressed), headers=headers, media_type=media_type)
