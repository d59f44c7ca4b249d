"""The study file's scales. They are part of the analysis, so changing them makes no new version."""

from pydantic import Field

from rightreason.study.base import Frozen, Line, Name
from rightreason.study.spec.trials import Trial


class MeanScale(Frozen):
    """Each person's mean over the rows of a grid or, with `weights`, their sum over a block."""

    name: Name
    """Its column in the participants' export, and its name as an outcome."""
    question: Name
    """A grid or, with `weights`, a question of one or several choices."""
    reverse: tuple[Line, ...] = Field((), max_length=50)
    """The values of the rows whose points run the other way."""
    rows: tuple[Line, ...] = Field((), max_length=50)
    """The values of the rows that belong to it. By default all do."""
    weights: dict[Line, dict[Line, float]] = Field({}, max_length=2_000)
    """For each trial, or all trials of a `pair` or an `agent`: what choosing each option, or in a
    pick each role, adds. The rest add 0."""
    max_ticks: int | None = Field(None, ge=1)
    """With `weights`: an answer that chooses more options adds 0."""

    def weights_in(self, trial: Trial) -> dict[str, float]:
        return self.weights.get(trial.id) or self.weights.get(trial.group or "", {})
