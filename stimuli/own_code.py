"""Running a researcher's own Python, and telling them where it went wrong."""

import hashlib
import inspect
import os
import symtable
import sys
import sysconfig
import traceback
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, FrameType, ModuleType, TracebackType
from typing import Any

from rightreason.stimuli.own_imports import imported_sources
from rightreason.study.errors import UserError
from rightreason.study.load import missing_file

_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def is_own(file: str) -> bool:
    return not (file.startswith((*_LIBRARIES, "<frozen")) or "site-packages" in file)


def _file_of(code: CodeType, module: dict[str, Any]) -> str:
    """On its way to a worker, cloudpickle takes the name from the code but not from its module."""
    was_sent = code.co_filename == "<dynamic-code>"
    return str(module.get("__file__", code.co_filename)) if was_sent else code.co_filename


def _own_line(frames: Iterator[tuple[FrameType, int]]) -> str | None:
    """The first of these that is in neither a library nor rightreason."""
    for frame, line in frames:
        file, module = _file_of(frame.f_code, frame.f_globals), str(frame.f_globals.get("__name__"))
        if is_own(file) and not module.startswith("rightreason."):
            return f"{file}, line {line}"
    return None


@dataclass(frozen=True)
class ErrorContext:
    """As a context, it turns whatever goes wrong into one message with the file and the line."""

    what: str
    where: str
    advice: str = ""

    @classmethod
    def of(cls, what: str, code: Any, advice: str = "") -> "ErrorContext":
        """At the line that defines `code`, or else at the one that handed it to us."""
        if isinstance(code, FileFunction):
            code = code.load()
        function = inspect.unwrap(getattr(code, "forward", code))
        body = getattr(function, "__code__", None)
        if body and is_own(file := _file_of(body, getattr(function, "__globals__", {}))):
            return cls(what, f"{file}, line {body.co_firstlineno}", advice)
        return cls(what, _own_line(traceback.walk_stack(None)) or "Your code", advice)

    def error(self, fault: str) -> UserError:
        return UserError(f"{self.where}: {self.what} {fault}")

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, Exception | SystemExit) and not isinstance(error, UserError):
            where = _own_line(reversed(list(traceback.walk_tb(trace)))) or self.where
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:500].rstrip(".")
            raise UserError(
                f"{where}: {self.what} failed with {cause}. {self.advice}".strip()
            ) from error


@contextmanager
def working_in(folder: Path) -> Iterator[list[Path]]:
    """Run code as if Python had been started in `folder`. Yields the files that it then imported.

    Their modules are forgotten afterwards. So an edited file is read afresh, and cloudpickle sends
    their code to workers, which need no copy of the folder.
    """
    before, imported = set(sys.modules), list[Path]()
    sys.path.insert(0, str(folder))
    try:
        # What it prints must stay out of the documents of --json.
        with chdir(folder), redirect_stdout(sys.stderr), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Overriding environment")
            yield imported
    finally:
        sys.path.remove(str(folder))
        for name in sorted(set(sys.modules) - before):
            facts = getattr(sys.modules[name], "__dict__", {})
            file = str(facts.get("__file__") or next(iter(facts.get("__path__", ())), ""))
            beside = file.startswith(f"{folder}{os.sep}") and is_own(file)
            if beside and not name.startswith("rightreason."):
                imported += [Path(file)] if os.path.isfile(file) else []  # noqa: PTH113
                del sys.modules[name]


def split_function(name: str) -> tuple[str, str] | None:
    """The two halves of FILE.py:FUNCTION. None for any other name."""
    file, _, function = name.strip().rpartition(":")
    if name.strip().lower().endswith(".py"):
        raise UserError(f"Name the function in {name} too, as file.py:function.")
    return (file.replace("\\", "/"), function.strip()) if file.lower().endswith(".py") else None


@dataclass(frozen=True)
class FileFunction:
    """A function in a Python file. It carries its source, so that any worker can run it."""

    path: str = field(compare=False)
    source: bytes
    function: str
    imports: bytes = b""
    """A hash of the researcher's modules that it imports, so that a change there is noticed."""

    @classmethod
    def read(cls, path: Path, function: str) -> "FileFunction":
        """Checks what can be checked without running the file."""
        if not path.is_file():
            raise UserError(f"{path} is missing: {missing_file(path)}")
        source = path.read_bytes()
        try:
            names = symtable.symtable(decode_source(source), str(path), "exec").get_identifiers()
        except (SyntaxError, ValueError, RecursionError) as error:
            line = f", line {error.lineno}" if isinstance(error, SyntaxError) else ""
            cause = getattr(error, "msg", error)
            raise UserError(
                f"{path}{line}: the file cannot be imported: {cause}. Mend it."
            ) from None
        if function not in names and b"*" not in source:
            raise UserError(f"{path} has no function called '{function}'.")
        imports = b"\0".join(imported_sources(path, source, is_own))
        return cls(str(path), source, function, hashlib.sha256(imports).digest())

    def load(self) -> Callable[..., Any]:
        return self._in(_run_once(self.path, self.source))

    def load_afresh(self) -> Callable[..., Any]:
        return self._in(_run(self.path, self.source))

    def _in(self, module: ModuleType) -> Callable[..., Any]:
        function = getattr(module, self.function, None)
        if not callable(function):
            raise UserError(f"{self.path} has no function called '{self.function}'.")
        return function

    def __call__(self, *arguments: Any) -> Any:
        return self.load()(*arguments)


def _run(path: str, source: bytes) -> ModuleType:
    module = ModuleType(f"own_code_{uuid.uuid4().hex}")
    module.__file__ = path
    # Dataclasses look their module up while the file runs.
    sys.modules[module.__name__] = module
    with ErrorContext("the file cannot be imported: it", path, "Mend the file."):
        exec(compile(decode_source(source), path, "exec"), vars(module))
    return module


_run_once = lru_cache(maxsize=16)(_run)
