"""What every report shares: the page, its look, figures, and results.json."""

from rightreason.analysis.report.figures import COLOURS, new_figure, save_figure, styled
from rightreason.analysis.report.page import embed, write_page, write_results

__all__ = ["COLOURS", "embed", "new_figure", "save_figure", "styled", "write_page", "write_results"]
