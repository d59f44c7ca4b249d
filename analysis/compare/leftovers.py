"""Clearing an earlier report's files from a folder, and none of the user's."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rightreason.analysis.report import embed


@contextmanager
def clearing_leftovers(folder: Path, figures: str, files: str) -> Iterator[None]:
    """If the block writes a new report, remove what belonged only to the one before.

    `figures` is a pattern for the names that the report gives its figures, and `files` one for
    the paths in its results.json.
    """
    earlier = _named_files(folder, files)
    drawn = {path: path.stat().st_mtime_ns for path in _figures(folder, figures) if path.exists()}
    yield
    stale = earlier - _named_files(folder, files)
    stale |= {path for path in drawn if path.exists() and path.stat().st_mtime_ns == drawn[path]}
    for path in stale:
        path.unlink(missing_ok=True)


def _named_files(folder: Path, pattern: str) -> set[Path]:
    names = re.findall(f'"({pattern})"'.encode(), _content(folder / "results.json"))
    return {folder / name.decode() for name in names}


def _figures(folder: Path, pattern: str) -> Iterator[Path]:
    page = _content(folder / "report.html")
    for figure in (folder / "figures").glob("*.svg"):
        # The page holds each of its figures, so one that the user has edited is not among them.
        if re.fullmatch(pattern, figure.stem) and embed(figure).encode() in page:
            yield from (figure, figure.with_suffix(".pdf"))


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
