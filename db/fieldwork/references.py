"""The reference that a participant quotes to have their answers erased.

It comes from their random token, so a slip in it names nobody, and nobody can guess another's.
"""

import hashlib
import re

from rightreason.study.base import digest

# No letters that look alike, as people type these from paper. Twelve of them make 59 bits.
LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
LENGTH = 12


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def reference(token: str) -> str:
    """Such as K7QM-3XWD-9FDA."""
    return reference_from(token_digest(token))


def reference_from(digest: str) -> str:
    number, letters = int(digest, 16), ""
    for _ in range(LENGTH):
        number, at = divmod(number, len(LETTERS))
        letters += LETTERS[at]
    return _grouped(letters)


def as_reference(typed: str) -> str | None:
    """The reference in this text, whatever its case, spaces and dashes, if it has that shape."""
    letters = re.sub(r"[\W_]", "", typed.casefold())
    return _grouped(letters) if len(letters) == LENGTH and set(letters) <= set(LETTERS) else None


def _grouped(letters: str) -> str:
    return "-".join(letters[at : at + 4] for at in range(0, LENGTH, 4)).upper()


def answer_id(participant: str, step: int, question: str, about: str | None, text: str) -> str:
    """What names one free-text answer in a file that names no person."""
    # The letter keeps a spreadsheet from reading an id such as 12e345 as a number.
    return f"t{digest(participant, str(step), question, about or '', text)[:12]}"
