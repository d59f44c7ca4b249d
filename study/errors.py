"""The one error that a user's mistake raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the mend.

    Example:
        >>> try:
        ...     rightreason.load_agent("pong-exprt")
        ... except rightreason.UserError as error:
        ...     print(error)
        There is no bundled agent ... Did you mean 'pong-expert'?
    """


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else all of them."""
    choices = list(known)
    nearest = get_close_matches(word.lower(), choices, n=1)
    if nearest:
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "There is none to choose from."
