"""What a study's language decides: the direction of its text, and how numbers are written."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from functools import cache

from babel import Locale, UnknownLocaleError
from babel.core import get_global, parse_locale
from babel.numbers import NumberFormatError, format_decimal, get_decimal_symbol, parse_decimal

# What keyboards and input methods give for a sign, a point, a comma and a gap between thousands.
_SPELLINGS = str.maketrans(
    dict.fromkeys("\u2212\uff0d\u2010\u2011\u2012\u2013", "-")
    | dict.fromkeys("\uff0b", "+")
    | dict.fromkeys("\uff0e\u3002", ".")
    | dict.fromkeys("\uff0c\u060c", ",")
    | dict.fromkeys("\u00a0\u2009\u202f\u3000\u066c'\u2019", " ")
    | dict.fromkeys("\u200e\u200f\u061c")
)
# Living scripts of languages for which Babel has no locale.
_RIGHT_TO_LEFT = ("Thaa", "Rohg", "Mand")
_ARABIC_POINT = "\u066b"
_SPACED_THOUSANDS = re.compile(r"[1-9]\d{0,2}( \d{3})+([.,]\d+)?")
_DIGITS_AND_MARKS = re.compile(r"[\d.,]{0,40}\d[.,]?")
_CONVENTIONS = {".": ("en", "en_IN"), ",": ("de",)}


@cache
def _locale(language: str) -> Locale:
    """The nearest locale that Babel knows."""
    for tag in (language, language.partition("-")[0]):
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse(tag, sep="-")
    return Locale("en")


@cache
def direction(language: str) -> str:
    """ "ltr" or "rtl". It goes with the script, as in "az-Arab", or the language's usual one."""
    try:
        base, _, script, *_ = parse_locale(language, sep="-")
    except ValueError:
        base, script = language.partition("-")[0].lower(), None
    usual = get_global("likely_subtags").get(base, "en_Latn")
    script = script or parse_locale(usual)[2]
    return "rtl" if script in _RIGHT_TO_LEFT else _locale(f"und-{script}").text_direction


def write_number(number: float, language: str) -> str:
    """With the language's decimal mark and no grouping, so that it can be typed back."""
    locale = _locale(language)
    return format_decimal(number, locale=locale, group_separator=False, decimal_quantization=False)


def read_number(typed: str, language: str) -> list[float]:
    """What someone who typed this may have meant: nothing, one number, or two if in doubt."""
    text = "".join(str(unicodedata.decimal(each, each)) for each in typed.translate(_SPELLINGS))
    text = text.strip()
    sign = -1 if text.startswith("-") else 1
    text = text[1:].lstrip() if text.startswith(("-", "+")) else text
    marks = ["."] if _ARABIC_POINT in text else [".", ","]
    text = text.replace(_ARABIC_POINT, ".")
    if _SPACED_THOUSANDS.fullmatch(text):
        text, marks = text.replace(" ", "").replace(",", "."), ["."]
    if not _DIGITS_AND_MARKS.fullmatch(text):
        return []
    usual_mark = "," if get_decimal_symbol(_locale(language)) == "," else "."
    marks.sort(key=lambda mark: mark != usual_mark)
    readings = (_read(text, mark) for mark in marks)
    numbers = list(dict.fromkeys(sign * float(each) for each in readings if each is not None))
    # The language decides "3.142", but nobody needs the last zero of "12.000" in a decimal.
    needless_zero = usual_mark in text and text.endswith("0")
    return numbers if needless_zero else numbers[:1]


def _read(text: str, mark: str) -> Decimal | None:
    """The number if `mark` is its decimal mark, and the other mark groups its digits rightly."""
    whole, _, fraction = text.partition(mark)
    if fraction and not fraction.isdigit():
        return None
    if not whole or whole.isdigit():
        return Decimal(f"0{whole}.{fraction}0")
    for locale in _CONVENTIONS[mark]:
        with suppress(NumberFormatError):
            return Decimal(f"{parse_decimal(whole, locale, strict=True)}.{fraction}0")
    return None
