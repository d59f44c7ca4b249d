"""Turning a study into clips. Each name is imported on first use, so that `check` stays quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rightreason.stimuli.render.check import check_study
    from rightreason.stimuli.render.pipeline import RenderResult, render_study

__all__ = ["RenderResult", "check_study", "render_study"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "check" if name == "check_study" else "pipeline"
    return getattr(import_module(f"{__name__}.{module}"), name)
