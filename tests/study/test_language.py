import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from rightreason.study.text.language import direction, read_number, write_number

LANGUAGES = ["en", "de", "fr", "de-CH", "pt-BR", "ar", "fa", "hi", "zh-CN", "sv", "he", "ru"]


@pytest.mark.parametrize(
    ("typed", "english", "german"),
    [
        ("2,5", [2.5], [2.5]),
        (" 2.5 ", [2.5], [2.5]),
        ("0,125", [0.125], [0.125]),
        ("0.125", [0.125], [0.125]),
        (",5", [0.5], [0.5]),
        ("٢٫٥", [2.5], [2.5]),
        ("١٫٢٥٠", [1.25], [1.25]),
        ("۱۲٬۰۰۰", [12000], [12000]),
        ("２．５", [2.5], [2.5]),
        ("2。5", [2.5], [2.5]),
        ("−3", [-3], [-3]),
        ("12 000,5", [12000.5], [12000.5]),
        ("1.234,5", [1234.5], [1234.5]),
        ("1,00,000", [100_000], [100_000]),
        ("3.142", [3.142], [3142]),
        ("12.000", [12, 12000], [12000]),
        ("12,000", [12000], [12, 12000]),
        *((typed, [], []) for typed in ("1_0", "1.2.3", "10²", "1 2", "½", "nan", "-", "1,,000")),
    ],
)
def test_numbers_are_read_by_the_language_and_doubt_is_kept(typed, english, german):
    assert (read_number(typed, "en"), read_number(typed, "de")) == (english, german)


@given(st.decimals(-(10**9), 10**9, places=3), st.sampled_from(LANGUAGES))
def test_a_number_written_as_its_language_does_is_read_back(number, language):
    locale = language.replace("-", "_")
    native = format_decimal(number, locale=locale, numbering_system="default")
    assert read_number(native, language) == [float(number)]
    assert read_number(write_number(float(number), language), language) == [float(number)]


@given(st.text("0123456789.,-+ ٫٬_e٣", max_size=9), st.sampled_from(LANGUAGES))
def test_nothing_typed_is_a_crash(typed, language):
    assert len(read_number(typed, language)) <= 2


def test_direction_comes_from_the_language_or_its_script():
    assert {
        direction(tag) for tag in ("ar", "he", "iw", "dv", "ckb", "fa-AF", "ur", "az-Arab", "AR-xx")
    } == {"rtl"}
    assert {direction(tag) for tag in ("en", "zh-Hant", "az", "ar-Latn", "qqq")} == {"ltr"}
