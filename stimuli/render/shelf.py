"""The clips folder. Nothing is removed from it, so that older versions can still be served."""

import hashlib
import io
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from rightreason.stimuli.render.stages import CACHE, RECIPE, pack, unpack, write_bytes
from rightreason.stimuli.task_cache import is_whole
from rightreason.study.base import digest
from rightreason.study.files import file_sha256
from rightreason.study.manifest import CLIPS, Clip
from rightreason.study.provenance import Overlay

THUMBNAIL = (320, 420)
# Servers send a file's time, which would otherwise tell the order of rendering.
FILE_TIME = 1_577_836_800


class Made(NamedTuple):
    content: bytes
    suffix: str
    width: int
    height: int
    seconds: float
    still: bytes
    """A PNG for the contact sheet."""
    brightness: float = 0


def thumbnail(image: Image.Image) -> bytes:
    small, content = image.convert("RGB"), io.BytesIO()
    small.thumbnail(THUMBNAIL)
    small.save(content, "PNG")
    return content.getvalue()


class Shelf:
    """Finds a clip by its recipe: the JSON values that decide its content."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.made: set[str] = set()
        self.clips: dict[str, Clip] = {}
        """Those that have been described, which are this manifest's."""
        self.stills: dict[str, bytes] = {}

    def _record(self, recipe: Any) -> Path:
        return self.folder / CACHE / f"{digest(RECIPE, 'clip', recipe)}.npz"

    def has(self, recipe: Any) -> bool:
        """Whether the clip is there, and unchanged."""
        if not is_whole(self._record(recipe)):
            return False
        record = unpack(self._record(recipe))
        path = self.folder / CLIPS / str(record["name"])
        return path.is_file() and file_sha256(path) == str(record["sha256"])

    def add(self, recipe: Any, made: Made) -> None:
        sha256 = hashlib.sha256(made.content).hexdigest()
        name = digest(recipe, sha256) + made.suffix
        write_bytes(self.folder / CLIPS / name, made.content)
        os.utime(self.folder / CLIPS / name, (FILE_TIME, FILE_TIME))
        record = pack(
            name=name,
            sha256=sha256,
            width=made.width,
            height=made.height,
            seconds=made.seconds,
            brightness=made.brightness,
            still=np.frombuffer(made.still, np.uint8),
        )
        write_bytes(self._record(recipe), record)
        self.made.add(name)

    def describe(self, recipe: Any, overlay: Overlay | None = None, **origin: Any) -> str:
        """Enter a clip in `clips` with what is known of its origin, and return its file name."""
        record = unpack(self._record(recipe))
        name, brightness = str(record["name"]), float(record["brightness"])
        self.clips[name] = Clip(
            media="video" if name.endswith(".mp4") else "image",
            overlay=overlay and overlay.model_copy(update={"brightness": brightness}),
            **{fact: record[fact].item() for fact in ("sha256", "width", "height", "seconds")},
            **origin,
        )
        self.stills[name] = record["still"].tobytes()
        return name
