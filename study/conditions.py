"""Who meets a page, a block, a trial or a question: by arm, and by an earlier answer."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import Field, JsonValue, StrictFloat, StrictInt

from rightreason.study.base import Frozen, Line, Name

Value = Line | StrictInt | StrictFloat


class Limits(Frozen):
    """What an answer must keep to."""

    at_least: float | None = None
    at_most: float | None = None
    other_than: Value | tuple[Value, ...] = ()


Condition = Value | tuple[Value, ...] | Limits
Conditions = Mapping[str, Condition]
Earlier = Mapping[str, Sequence[JsonValue]]
"""Each question's values where it was last put: one, or one for each stimulus."""


class Conditional(Frozen):
    arms: tuple[Name, ...] = Field((), max_length=50)
    """Only these arms meet it. By default all do."""
    show_if: dict[Name, Condition] = Field({}, max_length=10)
    """For each of these earlier questions, the answer, answers or limits that must be met."""

    def is_for(self, arm: str | None) -> bool:
        return not self.arms or arm in self.arms


def named_values(condition: Condition) -> tuple[Value, ...]:
    named = condition.other_than if isinstance(condition, Limits) else condition
    return named if isinstance(named, tuple) else (named,)


def meets(answer: JsonValue, condition: Condition) -> bool:
    """No answer meets no condition. A list has a value if any of its items has."""
    if answer is None:
        return False
    given: Iterable[JsonValue] = answer if isinstance(answer, list) else [answer]
    named = any(a == b or str(a) == str(b) for a in given for b in named_values(condition))
    if not isinstance(condition, Limits):
        return named
    low, high = condition.at_least, condition.at_most
    if not isinstance(answer, int | float):
        return not named and low is None and high is None
    return not named and (low is None or answer >= low) and (high is None or answer <= high)


def all_met(conditions: Conditions, earlier: Earlier) -> bool:
    return all(
        any(meets(answer, condition) for answer in earlier.get(name, ()))
        for name, condition in conditions.items()
    )
