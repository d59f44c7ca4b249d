"""A font that has the letters of a text. Pillow's own has little more than those of English."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from PIL import ImageFont, features

SHORTENED = "…"
_BLANK = ("Zs", "Cc", "Cf")
"""Spaces and joiners have no shape of their own."""


def font_for(text: str, size: float) -> Any:
    """Pass all of a panel's texts as one, so that they look alike."""
    path = None if _is_plain(text) else _font_file(frozenset(text))
    return ImageFont.truetype(path, size) if path else ImageFont.load_default(size)


def why_undrawable(text: str) -> str | None:
    """The cause and the mend, if this machine would draw boxes or letters in the wrong order."""
    if _is_plain(text):
        return None
    if _font_file(frozenset(text)) is None:
        return "no font on this machine has its letters. Install one, such as a Noto Sans"
    if any(map(_needs_shaping, text)) and not features.check("raqm"):
        return "Pillow needs the FriBiDi library to join and order its letters. Install that"
    return None


def drawable(text: str) -> str:
    """For a researcher's eyes: on one line, and with codes for letters that cannot be drawn."""
    text = " ".join(text.split())[:200]
    return text.encode("ascii", "backslashreplace").decode() if why_undrawable(text) else text


def _is_plain(text: str) -> bool:
    return text.replace(SHORTENED, "").isascii()


def _needs_shaping(letter: str) -> bool:
    is_mark = unicodedata.category(letter).startswith("M")
    return is_mark or unicodedata.bidirectional(letter) in ("R", "AL")


@lru_cache(maxsize=1024)
def _font_file(letters: frozenset[str]) -> str | None:
    codes = [ord(each) for each in letters if unicodedata.category(each) not in _BLANK]
    return next((path for path, face in _faces() if all(map(face.get_char_index, codes))), None)


def _faces() -> Iterator[tuple[str, Any]]:
    """Matplotlib's DejaVu Sans, which is the same everywhere, and then the installed fonts."""
    from matplotlib import font_manager, ft2font, get_data_path

    def plainest_first(path: str) -> tuple[bool, bool, int, str]:
        name = Path(path).stem.lower()
        return "sans" not in name, "regular" not in name, len(name), path

    def paths() -> Iterator[str]:
        yield str(Path(get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf")
        yield from sorted(font_manager.findSystemFonts(), key=plainest_first)

    for path in paths():
        try:
            face = ft2font.FT2Font(path)
        except (OSError, RuntimeError):
            continue
        # A font of last resort has a box for every letter.
        if face.scalable and "lastresort" not in face.family_name.lower().replace(" ", ""):
            yield path, face
