"""Choosing a changed situation in which to see the agent. The key lists those that expose it."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import JsonValue

from rightreason.study.questions.base import BadAnswer, Choice


class Probe(Choice):
    """Choose a test, whose clip a later step `shows`. The answer is its value.

    One that was chosen earlier in the trial is not offered again.
    """

    template = "one"
    seconds = 8
    summary = "counts"
    decides = "at_once"
    chooses_situation = True
    kind: Literal["probe"]

    def parse(self, value: Any) -> JsonValue:
        return self.one(value)

    def read_key(self, key: JsonValue) -> JsonValue:
        if not (exposing := self.several([key] if isinstance(key, str) else key)):
            raise BadAnswer("answer_required")
        return list(exposing)

    def credit(self, answer: JsonValue, key: Any) -> float:
        return float(answer in key)

    def best_answer(self, key: Any) -> JsonValue:
        return key[0]

    def problems(self) -> Iterator[tuple[str, str]]:
        yield from super().problems()
        for setting in ("role", "each", "correct", "arms"):
            if getattr(self, setting):
                yield setting, "does not go with the choice of a test. Remove this line."
