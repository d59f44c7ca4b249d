"""The public functions and classes, from their signatures and docstrings."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from itertools import takewhile
from operator import attrgetter
from typing import Any

import rightreason
from generators.markup import page, prose, table

LISTED = re.compile(r"^(\w+(?:\.\w+)?)(?:\((.*?)\))?$", re.M | re.S)
"""A line of the public surface: a name, and the arguments that are promised."""


def _wrapped(line: str) -> str:
    return textwrap.fill(line, 100, subsequent_indent="    ", break_on_hyphens=False)


def _arguments(thing: Any, *, defaults: bool) -> str:
    """Nothing for an exception or a protocol, which users do not construct."""
    if inspect.isclass(thing) and (
        issubclass(thing, Exception) or getattr(thing, "_is_protocol", False)
    ):
        return ""
    words: list[str] = []
    for each in inspect.signature(thing).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        if each.name != "self":
            words.append(each.name + (_default(each.default) if defaults else ""))
    return f"({', '.join(words)})"


def _default(value: Any) -> str:
    if value is inspect.Parameter.empty:
        return ""
    # Other objects print their address, or all their fields.
    return f"={value!r}" if isinstance(value, str | int | float | tuple | None) else "=..."


def _kinship(*names: str) -> int:
    """How much of their modules' paths two public names share."""
    paths = (attrgetter(name)(rightreason).__module__.split(".") for name in names)
    parts = zip(*paths, strict=False)
    return len([*takewhile(lambda pair: pair[0] == pair[1], parts)])


def with_new_names(surface: str) -> str:
    """The public surface, with each name that it lacks after its nearest neighbour."""
    for name in rightreason.__all__:
        lines = list(LISTED.finditer(surface))
        if not any(line[1].partition(".")[0] == name for line in lines):
            end = max(reversed(lines), key=lambda line: _kinship(line[1], name)).end()
            added = _wrapped(name + _arguments(getattr(rightreason, name), defaults=False))
            surface = f"{surface[:end]}\n{added}{surface[end:]}"
    return surface


def _described(name: str, thing: Any) -> Iterator[str]:
    yield f"### {name}"
    yield f"```python\n{_wrapped(f'rightreason.{name}' + _arguments(thing, defaults=True))}\n```"
    about, *sections = re.split(r"^([A-Z][a-z]+):\n", inspect.getdoc(thing) or "", flags=re.M)
    yield from map(prose, about.split("\n\n"))
    for title, indented in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(indented).strip()
        if title == "Example":
            yield f"```pycon\n{body}\n```"
        elif title == "Args":
            entries = (entry.partition(": ") for entry in re.split(r"\n(?=\S)", body))
            yield table(["Argument", "Meaning"], [(f"`{key}`", text) for key, _, text in entries])
        else:
            yield f"**{title}:** {prose(body)}"


def python_page(surface: str) -> str:
    parts = [
        "Everything here is offered by `import rightreason`. A mistake raises `UserError`.\n"
        "[The public surface](../reference.md#functions-and-classes) says which arguments last."
    ]
    for title, block in re.findall(r"^### ([^\n]*)\n\n```text\n(.*?)```", surface, re.M | re.S):
        parts.append("## " + re.sub(r"\[(.*?)\]\(.*?\)", r"\1", title))
        for name, _ in LISTED.findall(block):
            parts += _described(name, attrgetter(name)(rightreason))
    return page("Python", *parts)
