"""Running a researcher's own Python."""

import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from rightreason.study.errors import UserError


@dataclass(frozen=True)
class FileFunction:
    """A function in a Python file. It carries its source, so that any worker can run it."""

    path: str = field(compare=False)
    source: bytes
    function: str

    @classmethod
    def read(cls, path: Path, function: str) -> "FileFunction":
        if not path.is_file():
            raise UserError(f"{path} is missing. Give it as file.py:function.")
        return cls(str(path), path.read_bytes(), function)

    def load(self) -> Callable[..., Any]:
        function = getattr(_run_source(self.path, self.source), self.function, None)
        if not callable(function):
            raise UserError(f"{self.path} has no function called '{self.function}'.")
        return function

    def __call__(self, *arguments: Any) -> Any:
        return self.load()(*arguments)


@lru_cache(maxsize=16)
def _run_source(path: str, source: bytes) -> ModuleType:
    module = ModuleType(f"own_method_{uuid.uuid4().hex}")
    module.__file__ = path
    # Dataclasses look their module up while the file runs.
    sys.modules[module.__name__] = module
    try:
        exec(compile(decode_source(source), path, "exec"), vars(module))
    except Exception as error:
        raise UserError(f"{path} cannot be imported: {error!r}. Mend the file.") from error
    return module
