"""Studies of whether explanations show people when an RL agent wins for the wrong reason.

`__init__.pyi` lists the public names. Each is imported when it is first used.
"""

from importlib import import_module
from typing import Any

import lazy_loader

_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    return _public(name)
