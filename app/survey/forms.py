"""Reading a submitted form. Its fields name options by position; the study wants their values."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from rightreason.study.plan.pages import Asked, Page
from rightreason.study.questions.base import BadAnswer, Option
from rightreason.study.text.language import read_number

Fields = Mapping[str, Sequence[str]]

# No question accepts this, so a forged position is refused in the study's own words.
_NOT_OFFERED = float("nan")


def read_form(page: Page, fields: Fields, language: str = "en") -> dict[str, Any]:
    """The answers by `Asked.name`, not yet checked."""
    if page.kind == "consent":
        return {"consent": {"yes": True, "no": False}.get(_only(fields, "consent"))}
    if page.kind == "device":
        return {"device": True}
    readers = dict(_READERS)
    readers["number"] = partial(_number, language=language)
    return {asked.name: readers[asked.question.control](asked, fields) for asked in page.asked}


def _only(fields: Fields, name: str) -> Any:
    values = fields.get(name, ())
    return _NOT_OFFERED if len(values) > 1 else next(iter(values), None)


def _value(options: Sequence[Option], position: Any) -> Any:
    offered = {str(at): option.value for at, option in enumerate(options)}
    return None if position is None else offered.get(position, _NOT_OFFERED)


def _one(asked: Asked, fields: Fields) -> Any:
    return _value(asked.options, _only(fields, asked.widget))


def _many(asked: Asked, fields: Fields) -> Any:
    return [_value(asked.options, position) for position in fields.get(asked.widget, ())]


def _grid(asked: Asked, fields: Fields) -> Any:
    given = ((row, _only(fields, f"{asked.widget}-{at}")) for at, row in enumerate(asked.rows))
    return {row.value: _value(asked.options, at) for row, at in given if at is not None}


def _rank(asked: Asked, fields: Fields) -> Any:
    places = [_only(fields, f"{asked.widget}-{at}") for at in range(len(asked.options))]
    if not any(places):
        return None
    # A place given twice, or to none, leaves an option out, which the question refuses.
    holders = dict(zip(places, asked.options, strict=True))
    ranked = [holders.get(str(place)) for place in range(1, len(places) + 1)]
    return [option.value for option in ranked if option] or _NOT_OFFERED


def _number(asked: Asked, fields: Fields, language: str = "en") -> Any:
    typed = _only(fields, asked.widget)
    if not isinstance(typed, str) or not typed.strip():
        return typed
    match read_number(typed, language):
        case [number]:
            return number
        case [one, other]:
            return BadAnswer("answer_number_unclear", one=one, other=other)
    return BadAnswer("answer_number")


def _point(asked: Asked, fields: Fields) -> Any:
    if not (marked := _only(fields, asked.widget)):
        return None
    try:
        x, y = map(float, str(marked).split(","))
    except ValueError:
        return _NOT_OFFERED
    return {"x": x, "y": y}


def _text(asked: Asked, fields: Fields) -> Any:
    return _only(fields, asked.widget)


_READERS: dict[str, Callable[[Asked, Fields], Any]] = {
    "one": _one,
    "scale": _one,
    "many": _many,
    "grid": _grid,
    "rank": _rank,
    "point": _point,
    "text": _text,
}
