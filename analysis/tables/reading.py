"""A user's table as a data frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rightreason.analysis.tables.cells import to_numbers
from rightreason.study.tables import read_columns


@dataclass(frozen=True)
class Table:
    """Cells as stripped text, indexed by their row number in the file."""

    frame: pd.DataFrame
    left_out: dict[str, int]
    """How many rows were dropped, by reason."""
    usual_decimal: str | None

    def numbers(self, column: str, decimal: str | None = None) -> pd.Series:
        return to_numbers(self.frame[column], decimal=decimal, usual=self.usual_decimal)


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
) -> Table:
    """The columns that `read_columns` finds."""
    read = read_columns(path, required, optional, sheet=sheet, encoding=encoding)
    frame = pd.DataFrame(read.columns, index=read.rows, dtype="str")
    return Table(frame, read.left_out, read.usual_decimal)
