"""Users' text stays text in what the export's R script is given, and in what it writes."""

import json
import os
import shutil
import subprocess

import pandas as pd
import pytest

from rightreason.analysis.analyze import analyze
from rightreason.analysis.export import export
from support.answers import take_part
from support.designs import MARKED, write_designs
from support.studies import edit_study, fake_render

pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
ROWS = ["＝wide", "'=quoted", '"); stop("\\']
NAMES = {"=1+1": "'=1+1", "a;@b 中 é": "a;'@b 中 é", '"); stop("\\n\n': '"); stop("\\n\n'}


def test_names_and_rows_come_through_in_any_locale(tmp_path):
    plan = "".join(
        f"[[analysis.contrasts]]\nname = {json.dumps(name)}\nlevels = {MARKED}\n"
        f'outcome = "opinions"\nrow = {json.dumps(row)}\nprimary = {json.dumps(row == ROWS[0])}\n'
        for name, row in zip(NAMES, ROWS, strict=True)
    )
    folder = write_designs(tmp_path / "study", plan)
    edit_study(folder, {'["clear", "useful", "-déroutant"]': json.dumps(ROWS)})
    fake_render(folder)
    take_part(folder, 24)
    export(folder, out := tmp_path / "export")
    ours = analyze(folder).tables["contrasts"]["p"].tolist()
    for locale in ("C", "C.UTF-8"):
        env = os.environ | {"LC_ALL": locale}
        subprocess.run(["Rscript", "reproduce.R"], cwd=out, env=env, check=True)
        again = pd.read_csv(out / "reproduced.csv", encoding="utf-8")
        assert again["name"].tolist() == list(NAMES.values())
        assert again["p"].tolist() == pytest.approx(ours)
