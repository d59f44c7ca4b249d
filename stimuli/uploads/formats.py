"""Which files are taken, and their limits."""

from collections.abc import Callable
from pathlib import Path

from rightreason.study.errors import UserError

PICTURES = (
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".pjpeg", ".pjp"),
    *(".gif", ".webp", ".avif", ".avifs", ".bmp", ".dib", ".tif", ".tiff"),
)
VIDEOS = (
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".webm", ".mkv", ".avi", ".wmv", ".flv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv", ".ogg"),
)
MOST_BYTES = 2**31
MOST_SECONDS = 600
MOST_PIXELS = 50_000_000
LONGEST_SIDE = 1920

Say = Callable[[str], None]
"""Is told each change to a file, as a sentence that follows the file's name."""


def why_refused(path: Path, may_be_pdf: bool = False) -> str | None:
    """What stands against a file before it is read, as a sentence that follows its name."""
    if path.suffix.lower() not in VIDEOS + PICTURES + ((".pdf",) if may_be_pdf else ()):
        return (
            f"is not one of: {' '.join(VIDEOS + PICTURES)}. "
            "Export it as MP4, PNG or JPEG or, if it is one already, give it that ending."
        )
    if path.stat().st_size > MOST_BYTES:
        return "is over the limit of 2 GiB. Export a smaller copy."
    return None


def check_seconds(source: Path, seconds: float) -> None:
    if seconds > MOST_SECONDS + 1e-3:
        raise UserError(f"{source} is longer than {MOST_SECONDS} seconds. Cut it.")


def check_pixels(source: Path, pixels: int) -> None:
    if pixels > MOST_PIXELS:
        raise too_many_pixels(source)


def too_many_pixels(source: Path) -> UserError:
    return UserError(f"{source} has over {MOST_PIXELS:,} pixels. Save a smaller copy.")


def say_shrunk(width: int, height: int, say: Say) -> None:
    if max(width, height) > LONGEST_SIDE:
        say(f"was shrunk from {width} x {height} pixels to {LONGEST_SIDE} on its longer side.")
