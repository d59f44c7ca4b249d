"""Pictures of more than 8 bits a channel, brought to the 256 levels of a screen."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL import TiffImagePlugin as tiff

from rightreason.stimuli.uploads.formats import Say, check_pixels
from rightreason.study.errors import UserError

USUAL_WHITES = (1, 255, 4095, 65535)
WHITE_IS_ZERO, RGB = 0, 2
PREMULTIPLIED = (1,)


def deep_tiff(source: Path, say: Say) -> Image.Image | None:
    """None for any other file. Pillow opens few of these, and swaps the bytes of some."""
    with source.open("rb") as file:
        header = file.read(8)
        if header[:4] not in tiff.PREFIXES:
            return None
        tags = tiff.ImageFileDirectory_v2(header + file.read(8 if b"+" in header[2:4] else 0))
        file.seek(tags.next)
        tags.load(file)
    bits, signed = max(tags.get(tiff.BITSPERSAMPLE, [1])), max(tags.get(tiff.SAMPLEFORMAT, [1])) > 1
    colours = tags.get(tiff.PHOTOMETRIC_INTERPRETATION, 1)
    if (bits <= 8 and not signed) or colours > RGB:
        return None
    check_pixels(source, tags.get(tiff.IMAGEWIDTH, 0) * tags.get(tiff.IMAGELENGTH, 0))
    channels, levels = tags.get(tiff.SAMPLESPERPIXEL, 1), _read(source)
    planes = channels > 1 and tags.get(tiff.PLANAR_CONFIGURATION, 1) > 1
    if levels is None or planes or levels.shape[2] != channels or levels.itemsize * 8 < bits:
        raise UserError(
            f"{source} is cut short, or is a kind of {bits}-bit TIFF that cannot be read. "
            "Export it as PNG."
        )
    if tags.next:
        say("has several pages. Only the first is shown.")
    image = _eight_bits(levels, say, inverted=colours == WHITE_IS_ZERO)
    if image.mode == "RGBA" and tags.get(tiff.EXTRASAMPLES) == PREMULTIPLIED:
        image = Image.frombytes("RGBa", image.size, image.tobytes()).convert("RGBA")
    image.info["icc_profile"] = tags.get(tiff.ICCPROFILE)
    return image


def deep_png(source: Path, opened: Image.Image, say: Say) -> Image.Image | None:
    """None for any other file."""
    with source.open("rb") as file:
        if opened.format != "PNG" or file.read(25)[24] != 16:  # The header's bit depth.
            return None
    opened.load()
    if (levels := _read(source)) is None:
        raise OSError
    image, info = _eight_bits(levels, say), dict(opened.info)
    if (key := info.pop("transparency", None)) is not None and image.mode == "L":
        image.putalpha(Image.fromarray(levels[..., 0] != key))
    image.info = info
    return image


def _read(source: Path) -> NDArray[Any] | None:
    """[rows, columns, channels], as grey, RGB or RGBA."""
    loudness = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        levels = cv2.imdecode(np.fromfile(source, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        return None
    finally:
        cv2.utils.logging.setLogLevel(loudness)
    if levels is None:
        return None
    return levels[..., None] if levels.ndim == 2 else levels[..., [2, 1, 0, 3][: levels.shape[2]]]


def _eight_bits(levels: NDArray[Any], say: Say, inverted: bool = False) -> Image.Image:
    colour, alpha = levels[..., :3], levels[..., 3:]
    known = colour[np.isfinite(colour)]
    if known.size < colour.size:
        say("has values that are not finite. NaN is shown as black.")
    low, high = (float(known.min()), float(known.max())) if known.size else (0, 0)
    black, white = 0.0, float(next((top for top in USUAL_WHITES if top >= high), np.inf))
    if levels.dtype != np.uint16 or white != USUAL_WHITES[-1]:
        # A usual range keeps several files on one scale, but only if it leaves them visible.
        if low < 0 or 0 < high < white / 4:
            black, white = min(low, 0), high if high > low else max(high, 0)
        ends = (white, black) if inverted else (black, white)
        say(
            f"holds {levels.dtype.name} values from {low:g} to {high:g}. {ends[0]:g} is shown as "
            f"black and {ends[1]:g} as white. For another scale, save it with 8 bits a channel."
        )
    shares = (colour.astype(float) - black) / (white - black)
    opaque = np.iinfo(levels.dtype).max if levels.dtype.kind in "iu" else 1
    shares = np.dstack([1 - shares if inverted else shares, alpha / opaque])
    pixels = np.rint(255 * np.nan_to_num(shares).clip(0, 1)).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
