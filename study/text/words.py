"""The survey's own words, which a study may replace one by one."""

import json
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

PLACEHOLDER = re.compile(r"\{(\w+)\}")


@cache
def default_words() -> Mapping[str, str]:
    return tomllib.loads(
        (files("rightreason.study.text") / "words.toml").read_text(encoding="utf-8")
    )


def words_table() -> str:
    """Every word as TOML, to paste into a study. Escapes keep it whole in any console."""
    lines = (f"{name} = {json.dumps(text)}" for name, text in default_words().items())
    return "\n".join(["[words]", *lines])


def fill(text: str, values: Mapping[str, object]) -> str:
    """Fill {names}. Unlike `str.format`, this leaves all other braces as they are."""
    return PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)
