"""Users' tables in, and tables that are safe to open in a spreadsheet out."""

from rightreason.analysis.tables.cells import is_missing, to_numbers
from rightreason.analysis.tables.latex import write_latex
from rightreason.analysis.tables.reading import Table, read_table
from rightreason.analysis.tables.writing import write_csv
from rightreason.study.tables import fold

__all__ = ["Table", "fold", "is_missing", "read_table", "to_numbers", "write_csv", "write_latex"]
