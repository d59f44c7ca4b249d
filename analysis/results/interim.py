"""Planned looks: the α in force at each, and whether the study goes on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rightreason.analysis.dataset import Dataset, load_dataset
from rightreason.analysis.planning.looks import boundaries
from rightreason.analysis.planning.preregistration import Preregistration, load_preregistration
from rightreason.analysis.results.contrasts import is_significant, run_contrast
from rightreason.study.load import load_study


@dataclass(frozen=True)
class Look:
    look: int
    completed: int
    alpha: float
    p: float | None
    decision: Literal["go on", "stop"]


def at_alpha(data: Dataset, alpha: float) -> Dataset:
    return data.under(analysis=data.study.analysis.model_copy(update={"alpha": alpha}))


def planned_looks(data: Dataset, frozen: Preregistration | None) -> tuple[list[Look], float]:
    """The looks that have fallen due, up to any that said stop; and the α for a result now.

    A look takes exactly the first people to complete, so asking again later tells nothing new.
    """
    plan, target, looks = data.study.analysis, data.study.fielding.target, []
    if frozen:
        plan, target = (
            plan.model_copy(update={"contrasts": frozen.analysis.contrasts}),
            frozen.target,
        )
    if target is None or plan.primary is None:
        return [], plan.alpha
    completed = int(data.participants["finish_order"].count())
    *interim, (_, alpha) = boundaries(plan, target).items()
    for number, (size, bound) in enumerate(interim, start=1):
        if size > completed:
            break
        row = run_contrast(at_alpha(data.first(size), bound), plan.primary)
        stop = bool(row["equivalent"]) if plan.primary.equivalence else is_significant(row)
        looks.append(Look(number, size, bound, row["p"], "stop" if stop else "go on"))
        if size == completed or (stop and completed < target):
            alpha = bound
        if stop:
            break
    return looks, alpha


@dataclass(frozen=True)
class Decision:
    """All that may be known of the outcomes while a study with planned looks runs."""

    decision: Literal["go on", "stop"]
    look: int
    """The look that decided, from 1."""
    completed: int
    """How many people it took."""


def interim_decision(
    folder: Path | str, *, simulated: bool = False, database: str | None = None
) -> Decision | None:
    """What the latest planned look says, under the frozen plan if there is one.

    None if no look is planned, or none has fallen due. It shows no outcome, so it logs no look.

    Args:
        folder: The study's folder.
        simulated: Take the simulated participants, and not the real ones.
        database: A database URL. By default `responses.db` in the folder.

    Returns:
        The `decision`, which `look` it is, and how many had `completed`; or None.

    Example:
        >>> rightreason.interim_decision("my-study") is None
        True
    """
    study, frozen = load_study(Path(folder)), load_preregistration(Path(folder))
    if not (frozen or study).analysis.looks:
        return None
    data = load_dataset(folder, simulated=simulated, database=database, purpose=None)
    looks, _ = planned_looks(data.under(**frozen.rules) if frozen else data, frozen)
    return Decision(looks[-1].decision, looks[-1].look, looks[-1].completed) if looks else None
