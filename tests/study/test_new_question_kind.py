"""A question with a new control takes four files: its kind, template, script and the table."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.studies import replication_study

ROOT = Path(__file__).parents[2]
KIND = """
from typing import Literal

from rightreason.study.questions.base import Question, point


class Dial(Question):
    template = "dial"
    numeric = True
    kind: Literal["dial"]

    def read(self, asked, form):
        return form.only(f"{asked.widget}-degrees")

    def guess(self, asked, random):
        return random.randrange(90, 100)

    def parse(self, value):
        return point(value, range(360))
"""
NEW_FILES = {
    "study/questions/dial.py": KIND,
    "app/survey/templates/controls/dial.html": '<input type="range" name="{{ name }}-degrees">',
    "app/survey/static/widget-dial.js": "export function start() {}\nexport function refresh() {}",
}
USE = """
import sys
from random import Random

from rightreason.app.survey import assets, drawing
from rightreason.db.fieldwork.preview import preview
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest
from rightreason.study.outcomes import numeric_questions
from rightreason.study.plan.answers import check_answers, read_form
from rightreason.study.plan.made_up import made_up_answers
from rightreason.study.questions.form import Form
from rightreason.study.schema import study_schema
from support.fieldwork import walk

study, manifest = load_study(sys.argv[1]), load_manifest(sys.argv[1])
assert "Dial" in study_schema()["$defs"]
assert "reasons" in numeric_questions(study)

with preview(study, manifest) as fieldwork:
    visit = walk(fieldwork, fieldwork.start(), lambda visit: visit.page.trial)
page = visit.page
field = f"{page.asked[-1].widget}-degrees"
assert f'<input type="range" name="{field}">' in drawing.page(visit, 0, None, None)
script = f"{assets.our_folder()}/widget-dial.js"
assert script in drawing.shell(study) and f"/{script}" in assets.files()

assert check_answers(page, read_form(page, Form({field: ["45"]}, "en")))[0]["reasons"] == 45
assert "reasons" in check_answers(page, read_form(page, Form({field: ["360"]}, "en")))[1]

answers, faults = check_answers(page, made_up_answers(page, 0.5, Random(0)))
assert not faults and 90 <= answers["reasons"] < 100
"""


def test_a_new_control_is_loaded_drawn_read_and_simulated(tmp_path):
    package = shutil.copytree(ROOT / "api", tmp_path / "rightreason")
    for folder in ("app", "db", "study"):
        shutil.copytree(ROOT / folder, package / folder)
    for name, text in NEW_FILES.items():
        (package / name).write_text(text)
    table = package / "study/questions/__init__.py"
    text = table.read_text().replace("    grid,\n", "    dial,\n    grid,\n")
    table.write_text(text.replace("    | text.FreeText", "    | dial.Dial\n    | text.FreeText"))

    study = replication_study(tmp_path / "mine") / "study.toml"
    changed = study.read_text(encoding="utf-8").replace('kind = "text"', 'kind = "dial"')
    study.write_text(changed, encoding="utf-8")
    paths = os.pathsep.join(map(str, (tmp_path, ROOT / "tests")))
    environment = {**os.environ, "PYTHONPATH": paths}
    subprocess.run([sys.executable, "-c", USE, study.parent], env=environment, check=True)
