"""Settings that a user gives as flags or as arguments."""

from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from rightreason.study.base import Frozen
from rightreason.study.errors import UserError


class Settings(Frozen):
    """A value that does not fit is a user's mistake, and the message names its flag."""

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            rule = _rule(type(self).model_fields[name]) or f"is refused. {problem['msg']}"
            raise UserError(f"--{name.replace('_', '-')} {rule}.") from None


def _rule(field: FieldInfo) -> str | None:
    ends = [
        getattr(each, end) for each in field.metadata for end in ("ge", "le") if hasattr(each, end)
    ]
    return "must be from {:,} to {:,}".format(*ends) if len(ends) == 2 else field.description
