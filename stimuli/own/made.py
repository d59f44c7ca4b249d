"""A finished clip, before it has a name."""

import io
from typing import NamedTuple

from PIL import Image

THUMBNAIL = (320, 420)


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
