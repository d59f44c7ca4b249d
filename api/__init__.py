"""rightreason's public names. Each is imported when it is first used."""

from pkgutil import resolve_name
from typing import Any


def __getattr__(name: str) -> Any:
    if name != "Agent":
        raise AttributeError(name)
    return resolve_name("rightreason.stimuli.agents.agent:Agent")
