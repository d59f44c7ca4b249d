"""Unknown keys, missing keys and values of the wrong type, in the study file's own terms.

Each fault is also patched in a copy of the file, so that the checks which need a whole `Study` can
run too, and the user sees every problem at once.
"""

from collections.abc import Iterator
from copy import deepcopy
from difflib import get_close_matches
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from rightreason.study.errors import did_you_mean
from rightreason.study.problem import MOST_PROBLEMS, Problem
from rightreason.study.spec.study import Study

KeyPath = tuple[str | int, ...]

STAND_INS = {"title": "?", "consent": {"text": "?"}}
EXPECTED = {
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "int_parsing": "a whole number, without quotes or separators",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number with a decimal point, without quotes",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "tuple_type": "a list in [brackets], or tables with [[double brackets]]",
    "dict_type": 'a table, such as { name = "value" }',
    "model_type": "a table, with [single brackets] or in { braces }",
    "model_attributes_type": "a table",
}


class Shape(NamedTuple):
    study: Study | None
    """What is left of the study once the faults are patched."""
    problems: list[Problem]
    damaged: set[str]
    """The tables that lost a value, and the quoted names of those that were dropped."""


def check_shape(document: dict[str, Any]) -> Shape:
    document = deepcopy(document)
    problems: list[Problem] = []
    damaged: set[str] = set()
    removed: set[str] = set()
    while len(problems) < MOST_PROBLEMS:
        try:
            study = Study.model_validate(document)
        except ValidationError as error:
            faults = _deepest(document, error.errors()[:MOST_PROBLEMS])
        else:
            for path in _coerced(document, study.model_dump(mode="json")):
                message = "should be a plain number, without quotes or a thousands separator."
                problems.append(Problem(_key(document, path), message))
            return Shape(study, problems, damaged)
        if renames := _renames(document, faults):
            for path, meant in renames.items():
                message = f"unknown key. Did you mean '{meant}'?"
                problems.append(Problem(_key(document, path), message))
                table = _at(document, path[:-1])
                table[meant] = table.pop(path[-1])
            continue
        keys = {path: _key(document, path) for path in faults}
        # What a patch removed is missing from then on, which is not the user's doing.
        new = [path for path in faults if keys[path] not in removed]
        problems += [Problem(keys[path], _message(document, path, faults[path])) for path in new]
        doomed = set()
        for path, fault in faults.items():
            if fault["type"] != "extra_forbidden":
                damaged.add(_key(document, path[:2]))
            if fault["type"] == "missing" and path[0] in STAND_INS and len(path) == 1:
                document[str(path[0])] = STAND_INS[str(path[0])]
                continue
            gone = path[:-1] if fault["type"] == "missing" or "union_tag" in fault["type"] else path
            # Part of a list, or of a table of arms, would mislead: the whole value goes.
            gone = gone[:3] if len(gone) > 3 and isinstance(gone[1], int) else gone
            if not gone:
                return Shape(None, problems, damaged)
            doomed.add(gone)
            removed.update(_key(document, gone[:length]) for length in (1, len(gone)))
            if len(gone) <= 2:
                damaged.add(f"'{_name(_at(document, gone)) or gone[-1]}'")
        # Later items go first, so that earlier positions stay valid.
        for path in sorted(doomed, key=lambda path: [f"{part:>9}" for part in path], reverse=True):
            del _at(document, path[:-1])[path[-1]]
    return Shape(None, problems, damaged)


def _coerced(given: Any, parsed: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    """Where pydantic made a number of something else: `true` and `1.000` both become 1."""
    if isinstance(given, dict | list):
        for key in given if isinstance(given, dict) else range(len(given)):
            yield from _coerced(given[key], parsed[key], (*path, key))
    elif type(parsed) in (int, float) and type(given) not in (int, type(parsed)):
        yield path


def _deepest(document: Any, errors: list[ErrorDetails]) -> dict[KeyPath, ErrorDetails]:
    """One fault per key, leaving out those that only echo a fault further in."""
    faults: dict[KeyPath, ErrorDetails] = {}
    for error in errors:
        faults.setdefault(_path(document, error), error)
    echoes = {path[:length] for path in faults for length in range(len(path))}
    return {path: fault for path, fault in faults.items() if path not in echoes}


def _path(document: Any, error: ErrorDetails) -> KeyPath:
    """Pydantic's location without the names of union members, which are no keys of the file."""
    location = list(error["loc"])
    if location[0] == "questions":
        del location[2:3]
    path: list[str | int] = []
    for part in location:
        keys = range(len(document)) if isinstance(document, list) else document
        if isinstance(keys, range | dict) and part in keys:
            document = document[part]
        elif error["type"] != "missing" or part != location[-1]:
            continue
        path.append(part)
    return (*path, "kind") if "union_tag" in error["type"] else tuple(path)


def _at(document: Any, path: KeyPath) -> Any:
    for part in path:
        document = document[part]
    return document


def _name(item: Any) -> str | None:
    name = item.get("id") or item.get("name") if isinstance(item, dict) else None
    return name[:60] if isinstance(name, str) else None


def _key(document: Any, path: KeyPath) -> str:
    """Such as blocks[second].view. A table without a name goes by its number, from 1."""
    key = ""
    for part in path:
        if isinstance(part, int):
            document = document[part] if part < len(document) else None
            key += f"[{_name(document) or part + 1}]"
        else:
            document = document.get(part)
            key += f".{part}"
    return key[1:]


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models(argument)


def _annotations(document: Any, path: KeyPath) -> dict[str, Any]:
    """The keys that the table at this path may have, and their types."""
    models: list[type[BaseModel]] = [Study]
    keyed = False
    for part in path:
        if not keyed and isinstance(part, str):
            annotation = models[0].model_fields[part].annotation
            models = list(_models(annotation))
            keyed = getattr(annotation, "__origin__", None) is dict
        else:
            keyed = False
        document = document[part]
        if len(models) > 1 and isinstance(document, dict):
            models = [model for model in models if document.get("kind") in _kinds(model)] or models
    return {name: field.annotation for name, field in models[0].model_fields.items()}


def _kinds(model: type[BaseModel]) -> tuple[str, ...]:
    return get_args(model.model_fields["kind"].annotation)


def _renames(document: Any, faults: dict[KeyPath, ErrorDetails]) -> dict[KeyPath, str]:
    """Unknown keys that are a misspelling of a key which their table lacks."""
    renames: dict[KeyPath, str] = {}
    claimed = set()
    for path, fault in faults.items():
        if fault["type"] == "union_tag_not_found":
            table = _at(document, path[:-1])
            for near in get_close_matches("kind", table, n=1, cutoff=0.7):
                renames[(*path[:-1], near)] = "kind"
        if fault["type"] == "extra_forbidden":
            table = _at(document, path[:-1])
            for meant in get_close_matches(
                str(path[-1]).lower(), _annotations(document, path[:-1]), 1
            ):
                if meant not in table and (path[:-1], meant) not in claimed:
                    claimed.add((path[:-1], meant))
                    renames[path] = meant
    return renames


def _message(document: Any, path: KeyPath, fault: ErrorDetails) -> str:
    kind, given, context = fault["type"], fault["input"], fault.get("ctx", {})
    if kind == "extra_forbidden":
        known = _annotations(document, path[:-1])
        if path[-1] not in known and path[-1] in Study.model_fields:
            return "unknown key here. It belongs at the top of the file, above every [table]."
        return f"unknown key. {did_you_mean(str(path[-1]), known)}"
    if kind in ("missing", "union_tag_not_found"):
        return "is missing. Add it."
    if kind in ("literal_error", "union_tag_invalid"):
        given = context.get("tag", given)
        choices = (context.get("expected") or context["expected_tags"]).replace(" or ", ", ")
        hint = did_you_mean(str(given), choices.replace("'", "").split(", "))
        if path == ("format",):
            if not isinstance(given, int):
                return f"should be 1, without quotes, not {_short(given)}."
            return f"format {given!r} is not known. A newer rightreason may read it."
        if isinstance(given, bool):
            hint = f"Put the value in quotes. {hint}"
        return f"{_short(given)} is not allowed. {hint}"
    if kind == "string_pattern_mismatch":
        if path == ("language",):
            return f'should be a language tag, such as "de" or "pt-BR", not {_short(given)}.'
        return f"{_short(given)} is no valid name. Use letters, digits, '-' and '_', and no spaces."
    if kind in EXPECTED:
        return f"should be {EXPECTED[kind]}, not {_short(given)}."
    sentence = fault["msg"].replace("after validation", "").replace(" ,", ",").split(" ", 1)[1]
    return f"{sentence}." if kind.startswith("too_") else f"{sentence}, not {_short(given)}."


def _short(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
