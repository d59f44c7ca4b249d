"""What makes two tasks the same."""

import dataclasses
import hashlib
import uuid
from collections.abc import Mapping
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from pydantic import BaseModel

from rightreason.stimuli.agents.agent import Agent

Known = dict[int, tuple[Any, Any]]
"""Objects already met, by `id`, each with its identity."""


def identity(value: Any, known: Known | None = None) -> Any:
    """JSON that differs wherever `value` could behave differently.

    A dataclass's fields count unless they have `compare=False`. Other people's objects can depend
    on anything, so they are the same only for as long as `known` is kept.
    """
    known = {} if known is None else known
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, np.ndarray | np.generic):
        return str(value.dtype), value.shape, identity(value.tobytes())
    if isinstance(value, Mapping):
        return [identity(entry, known) for entry in value.items()]
    if isinstance(value, list | tuple | range):
        return [identity(entry, known) for entry in value]
    if isinstance(value, partial):
        return identity((value.func, value.args, value.keywords), known)
    kind = value if isinstance(value, FunctionType) else type(value)
    name = f"{kind.__module__}.{kind.__qualname__}"
    is_ours = name.startswith("rightreason.") and "<" not in name
    if is_ours and isinstance(value, FunctionType):
        return name
    if is_ours and isinstance(value, BaseModel):
        return name, value.model_dump(mode="json", exclude_defaults=True)
    if isinstance(value, Agent) and (
        value.card.source_sha256 or (value.environment and value.card.sha256)
    ):
        return identity(value.card)
    if is_ours and dataclasses.is_dataclass(value):
        fields = [getattr(value, each.name) for each in dataclasses.fields(value) if each.compare]
        return name, identity(fields, known)
    if id(value) not in known:
        weights = value.state_dict() if is_ours and hasattr(value, "convs") else None
        arrays = weights and {key: weight.cpu().numpy() for key, weight in weights.items()}
        known[id(value)] = value, (name, identity(arrays or uuid.uuid4().hex))
    return known[id(value)][1]
