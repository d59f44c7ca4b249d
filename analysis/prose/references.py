"""The works that a text cites, as "(Holm, 1979)"."""

import tomllib
from importlib.resources import files


def cited_in(text: str) -> dict[str, str]:
    """Each citation, and its entry in the list of references."""
    listing = files("rightreason.analysis.prose") / "references.toml"
    works = tomllib.loads(listing.read_text(encoding="utf-8"))
    return {citation: entry for citation, entry in works.items() if citation in text}
