"""A GIF's frames as browsers compose them.

Pillow and ffmpeg clear a frame to the file's background colour, where browsers clear it to
nothing. So Pillow decodes each frame alone, and they are laid over each other here.
"""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from rightreason.stimuli.uploads.formats import check_pixels

EXTENSION, CONTROL, FRAME, END = b"!", b"\xf9", b",", b";"
CLEAR, RESTORE = 2, 3


def gif_frames(source: Path) -> Iterator[Image.Image]:
    with source.open("rb") as file:
        width, height, flags = struct.unpack("<6xHHB2x", file.read(13))
        palette, control = _palette(file, flags), b""
        canvas = Image.new("RGBA", (width, height))
        while (kind := file.read(1)) not in (END, b""):
            if kind == EXTENSION:
                label, blocks = file.read(1), _blocks(file)
                control = kind + label + blocks if label == CONTROL else control
            elif kind == FRAME:
                left, top, across, down, local = struct.unpack("<4HB", file.read(9))
                check_pixels(source, across * down)
                alone = b"GIF89a" + struct.pack("<HHB2x", across, down, flags) + palette + control
                alone += FRAME + struct.pack("<4xHHB", across, down, local) + _palette(file, local)
                alone += file.read(1) + _blocks(file) + END
                shown = canvas.copy()
                shown.alpha_composite(Image.open(io.BytesIO(alone)).convert("RGBA"), (left, top))
                yield shown
                disposal = control[3] >> 2 & 7 if control else 0
                if disposal not in (RESTORE, RESTORE + 1):  # Browsers read 4 as 3.
                    canvas = shown.copy()
                if disposal == CLEAR:
                    canvas.paste(0, (left, top, left + across, top + down))
                control = b""


def _palette(file: BinaryIO, flags: int) -> bytes:
    return file.read(3 * 2 ** (1 + (flags & 7)) if flags & 128 else 0)


def _blocks(file: BinaryIO) -> bytes:
    """Blocks that each begin with their length, up to an empty one."""
    blocks = bytearray()
    while length := file.read(1)[0]:
        blocks += bytes([length]) + file.read(length)
    return bytes(blocks) + b"\0"
