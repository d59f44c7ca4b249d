"""Markdown that reads the same in the repository and on the site."""

import re
from collections.abc import Iterable, Sequence

NOTICE = "<!-- Generated from the source by `make reference`. -->"
END = "<!-- End of the generated part. -->"


def prose(text: str) -> str:
    """One line, in which nothing outside backticks is taken for HTML or for a table's bar."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [part.replace("<", "&lt;").replace("|", "&#124;") for part in parts[::2]]
    return "`".join(parts)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(prose, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def page(title: str, *parts: str) -> str:
    return "\n\n".join(filter(None, [f"# {title}", NOTICE, *parts])) + "\n"


def with_part(text: str, part: str) -> str:
    """A written page, with its one generated part replaced."""
    before, _, after = re.split(f"{re.escape(NOTICE)}|{re.escape(END)}", text)
    return f"{before}{NOTICE}\n\n{part}\n\n{END}{after}"
