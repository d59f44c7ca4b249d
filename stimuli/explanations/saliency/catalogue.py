"""The saliency methods. To add one, add a file to `methods/` and a line to `METHODS`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from rightreason.stimuli.explanations.saliency.method import HEADS, OwnFunction, SaliencyMethod
from rightreason.stimuli.own_code import FileFunction, split_function
from rightreason.study.errors import UserError, did_you_mean

ACTOR_ONLY = ("actor",)


@dataclass(frozen=True)
class Entry:
    function: str
    """As "module:name". It is imported on first use, so that listing methods needs no torch."""
    heads: tuple[str, ...] = HEADS
    drafts: bool = False
    """The function takes `draft=True`."""
    signs: bool = False
    """The function takes `signed=True`."""
    baseline: bool = False
    """It ignores the agent."""


_HERE = "rightreason.stimuli.explanations.saliency.methods"
METHODS = {
    "perturbation": Entry(f"{_HERE}.perturbation:perturbation", drafts=True),
    "jacobian": Entry(f"{_HERE}.jacobian:jacobian"),
    "object": Entry(f"{_HERE}.objects:object_removal"),
    "sarfa": Entry(f"{_HERE}.sarfa:sarfa", ACTOR_ONLY, drafts=True),
    "rise": Entry(f"{_HERE}.rise:rise", signs=True),
    "occlusion": Entry(f"{_HERE}.occlusion:occlusion", signs=True),
    "integrated-gradients": Entry(f"{_HERE}.integrated_gradients:integrated_gradients", signs=True),
    "grad-cam": Entry(f"{_HERE}.grad_cam:grad_cam"),
    "lrp": Entry(f"{_HERE}.lrp:lrp", signs=True),
    "smoothgrad": Entry(f"{_HERE}.smoothgrad:smoothgrad", signs=True),
    "edges": Entry(f"{_HERE}.edges:edges", ACTOR_ONLY, baseline=True),
    "motion": Entry(f"{_HERE}.motion:motion", ACTOR_ONLY, baseline=True),
}


def find_method(
    method: str | OwnFunction, *, draft: bool = False, signed: bool = False, folder: Path = Path()
) -> SaliencyMethod:
    """Look a saliency method up.

    Args:
        method: A name, "file.py:function", "file.npz", or a function of (agent, step).
        draft: Approximate it, if it has a draft mode.
        signed: Keep what speaks against the action.
        folder: What files are relative to.

    Returns:
        A `SaliencyMethod`.

    Example:
        >>> episode = rightreason.Episode(rightreason.load_agent("pong-expert"), seed=0)
        >>> sorted(rightreason.find_method("jacobian")(episode.agent, episode.step()))
        ['actor', 'critic']
    """
    from rightreason.stimuli.explanations.saliency.custom import CheckedMethod, Precomputed

    folder = Path(folder)
    if not isinstance(method, str):
        return CheckedMethod(method, method_label(method))
    if halves := split_function(method):
        return CheckedMethod(FileFunction.read(folder / halves[0], halves[1]), method)
    if method.lower().endswith(".npz"):
        return CheckedMethod(Precomputed(folder / method), method)
    entry = find_entry(method, signed)
    function = resolve_name(entry.function)
    if draft and entry.drafts:
        function = partial(function, draft=True)
    return partial(function, signed=True) if signed else function


def find_entry(method: str, signed: bool = False) -> Entry:
    entry = METHODS[method_name(method)]
    if signed and not entry.signs:
        able = ", ".join(name for name, each in METHODS.items() if each.signs)
        raise UserError(f"{method} gives sizes, which have no sign. These have one: {able}.")
    return entry


def expand_methods(typed: Iterable[str]) -> list[str]:
    """The methods that options name: each may be "all", or built-in names between commas."""
    parts = (part.strip() for one in typed for part in ([one] if "." in one else one.split(",")))
    return [name for part in parts for name in (METHODS if part.lower() == "all" else [part])]


def method_label(method: str | OwnFunction) -> str:
    """A short name for a figure."""
    if not isinstance(method, str):
        return getattr(method, "__name__", type(method).__name__)
    return Path(method).name if "." in method else method_name(method)


def method_name(spelling: str) -> str:
    """The key of `METHODS` that a user means."""
    name = spelling.strip().lower().replace("_", "-").replace(" ", "-")
    if name not in METHODS:
        raise UserError(
            f"'{spelling}' is not a saliency method. {did_you_mean(name, METHODS)} "
            "Give your own as file.py:function."
        )
    return name


def without_baselines(methods: Collection[str]) -> list[str]:
    """All of them, if all are baselines."""
    return [m for m in methods if m not in METHODS or not METHODS[m].baseline] or list(methods)
