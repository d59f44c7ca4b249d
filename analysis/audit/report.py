"""Writing an audit's report, results and tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from rightreason.analysis.audit.figures import draw_figures
from rightreason.analysis.compare.leftovers import clearing_leftovers
from rightreason.analysis.report import embed, write_page, write_results
from rightreason.analysis.tables import write_csv

TEMPLATE = Path(__file__).parent / "templates" / "audit.html"
FIGURES = "objects|randomisation|insertion|tunnel|amidar_score|amidar_distance"
FILES = r"(?:clips|tables)/[\w-]+\.(?:mp4|csv)"


def write_report(
    folder: Path, results: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]
) -> None:
    """The clips that `results` names must already be in `folder`."""
    with clearing_leftovers(folder, FIGURES, FILES):
        for path, table in zip(results["tables"], tables.values(), strict=True):
            write_csv(folder / path, table)
        write_results(folder / "results.json", results)
        clips = {target: embed(folder / file) for target, file in results["clips"].items()}
        figures = draw_figures(results, folder)
        write_page(folder / "report.html", TEMPLATE, **results, figures=figures, videos=clips)
