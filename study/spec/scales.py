"""The study file's scales. They are part of the analysis, so changing them makes no new version."""

from pydantic import Field

from rightreason.study.base import Frozen, Line, Name


class MeanScale(Frozen):
    """Each person's mean over the rows of a grid."""

    name: Name
    """Its column in the participants' export, and its name as an outcome."""
    question: Name
    """A grid."""
    reverse: tuple[Line, ...] = Field((), max_length=50)
    """The values of the rows whose points run the other way."""
    rows: tuple[Line, ...] = Field((), max_length=50)
    """The values of the rows that belong to it. By default all do."""
