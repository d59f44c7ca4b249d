"""The files that a researcher's code imports, found without running any of it."""

import ast
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path


def imported_sources(path: Path, source: bytes, is_wanted: Callable[[str], bool]) -> list[bytes]:
    """The content of each wanted module that the file's `import` lines reach, at any depth."""
    found: dict[str, bytes] = {}
    pending = [(source, "")]
    while pending:
        for name in _names(*pending.pop()):
            for spec in _specs(name, path.parent):
                file = spec.origin or ""
                if file.endswith(".py") and file not in found and is_wanted(file):
                    with suppress(OSError):
                        found[file] = Path(file).read_bytes()
                        pending.append((found[file], spec.parent or ""))
    return list(found.values())


def _names(source: bytes, package: str) -> Iterator[str]:
    """A file that cannot be imported says so when it is run."""
    with suppress(SyntaxError, ValueError, RecursionError, ImportError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)


def _specs(name: str, folder: Path) -> Iterator[ModuleSpec]:
    """Of each package on the way to the name, and of the module itself."""
    first, *rest = name.split(".")
    if first == "rightreason" or first in sys.stdlib_module_names:
        return
    spec = PathFinder.find_spec(first, [str(folder)])
    if spec is None or spec.origin is None:
        with suppress(ValueError):  # A module that was made in memory has no spec.
            spec = find_spec(first) or spec
    while spec:
        yield spec
        if not (rest and spec.submodule_search_locations):
            return
        # By its last part alone, since a namespace package would look for its parent in memory.
        name = f"{spec.name}.{(part := rest.pop(0))}"
        if spec := PathFinder.find_spec(part, list(spec.submodule_search_locations)):
            spec.name = name
