"""A submitted form. Its fields name options by position; the study wants their values."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

# No question accepts this, so a forged position is refused in the study's own words.
NOT_OFFERED = float("nan")


class Form(NamedTuple):
    fields: Mapping[str, Sequence[str]]
    language: str

    def only(self, name: str) -> Any:
        """The text of a field that is sent once. None if it was left blank."""
        texts = self.fields.get(name, ())
        return NOT_OFFERED if len(texts) > 1 else next(iter(texts), None)
