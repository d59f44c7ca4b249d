"""The LaTeX tables, through pdfLaTeX itself."""

import shutil
import subprocess

import pandas as pd
import pytest

from rightreason.analysis.analyze import analyze
from rightreason.analysis.tables import write_latex
from support.designs import ARMS, planned, write_designs

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
SCALE = '[[scales]]\nname = "liked"\nquestion = "opinions"\nreverse = ["-déroutant"]\n'


def compiled(folder):
    """The log of a paper that holds every table in the folder."""
    tables = "".join(rf"\input{{{path.stem}}}\clearpage" for path in sorted(folder.glob("*.tex")))
    paper = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tables}"
    (folder / "paper.ltx").write_text(paper + r"\end{document}")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=batchmode", "paper.ltx"]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    log = (folder / "paper.log").read_text("utf-8", errors="replace")
    assert done.returncode == 0, log[-1500:]
    return log


def test_every_table_of_a_report_compiles(designs):
    plan = planned("marks", primary=True) + planned("α & 100%_中", ARMS, None, outcome="years")
    plan += planned("d′", outcome="d_prime")
    write_designs(designs, plan + planned("time", outcome="seconds") + SCALE)
    analyze(designs, designs / "report")
    tables = designs / "report" / "tables"
    assert r"Cronbach's $\alpha$" in (tables / "reliability.tex").read_text("utf-8")
    assert r"$\chi$$^2$(3)" in (tables / "contrasts.tex").read_text("utf-8")
    assert r"d$'$" in (tables / "detection.tex").read_text("utf-8")
    assert "Float too large" not in compiled(tables)


def test_any_character_compiles_in_any_place(tmp_path):
    codes = [*range(0x2800), *range(0x3000, 0x3010), 0x4E2D, 0xFB01, 0xFEFF, 0xFFFD, 0x1F600]
    marks = "".join(map(chr, codes))
    cells = [marks[at : at + 64] for at in range(0, len(marks), 64)]
    starts = [mark + "x" for mark in marks[:128]] + ["\n\n", r"\end{table}", "^^5cinput x", ""]
    write_latex(tmp_path / "all.tex", pd.DataFrame({"[ą]": cells + starts}), "“中” ð\n\n#1 %")
    compiled(tmp_path)


def test_a_long_table_and_a_long_cell_stay_on_the_page(tmp_path):
    write_latex(tmp_path / "long.tex", pd.DataFrame({"n": range(3000)}), "Long")
    notes = pd.DataFrame({"name": ["x" * 400, "y"], "note": ["a few words " * 30, ""]})
    write_latex(tmp_path / "wide.tex", notes, "Wide")
    log = compiled(tmp_path)
    assert "Overfull" not in log and "Float too large" not in log
    assert (tmp_path / "long.tex").read_text("utf-8").count(r" \\") == 3000 + 69
