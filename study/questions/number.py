from collections.abc import Iterator
from typing import Any, Literal

from pydantic import JsonValue

from rightreason.study.questions.base import BadAnswer, Question

# Beyond this a float no longer holds every whole number.
LARGEST = 1e15


class Number(Question):
    """Enter a number."""

    control = "number"
    kind: Literal["number"]
    low: float | None = None
    """The smallest answer allowed."""
    high: float | None = None
    """The largest answer allowed."""
    whole: bool = False
    """Allow whole numbers only."""

    def parse(self, value: Any) -> JsonValue:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            raise BadAnswer("answer_number") from None
        if isinstance(value, bool) or "_" in str(value) or not abs(number) < LARGEST:
            raise BadAnswer("answer_number")
        if self.whole and not number.is_integer():
            raise BadAnswer("answer_whole_number")
        if self.low is not None and number < self.low:
            raise BadAnswer("answer_too_small", low=self.low)
        if self.high is not None and number > self.high:
            raise BadAnswer("answer_too_large", high=self.high)
        return int(number) if self.whole else number

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.low is not None and self.high is not None and self.low > self.high:
            yield "low", "is above `high`. Swap them."
