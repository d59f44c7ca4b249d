"""The files that an environment reads, so that a changed level or sprite makes new clips."""

import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from rightreason.stimuli.own_code import is_own
from rightreason.study.files import file_sha256

_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and (opened := _opened.get()) is not None:
        path, _, flags = arguments
        if not (isinstance(path, int) or flags & (os.O_WRONLY | os.O_RDWR)):
            opened.add(os.fsdecode(path))


@cache
def _listen() -> None:
    """Once, because Python cannot take a hook off again."""
    sys.addaudithook(_note)


@contextmanager
def files_read() -> Iterator[set[str]]:
    _listen()
    token = _opened.set(opened := set[str]())
    try:
        yield opened
    finally:
        _opened.reset(token)


def checksum_of(opened: set[str]) -> int:
    """Of the researcher's data in the current folder. Modules are hashed with the agent."""
    paths, here = {Path(name).absolute() for name in opened}, Path.cwd()
    data = [
        path
        for path in paths
        if path.is_relative_to(here)
        and is_own(str(path))
        and path.suffix not in (".py", ".pyc")
        and path.is_file()
    ]
    return zlib.crc32("".join(sorted(map(file_sha256, data))).encode())
