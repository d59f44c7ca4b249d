"""A new kind of question takes one file and one line."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.studies import replication_study

NEW_FILE = """
from typing import Literal

from rightreason.study.questions.base import Option, Scale


class Stars(Scale):
    kind: Literal["stars"]

    @property
    def points(self):
        return range(1, 4)

    def choices(self, word, order):
        return tuple(Option(value=str(at), label="*" * at) for at in self.points)
"""
USE = """
import sys
from rightreason.study.plan.answers import check_answers
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest
from rightreason.study.plan.itinerary import Itinerary
from rightreason.study.schema import study_schema

page = Itinerary(load_study(sys.argv[1]), load_manifest(sys.argv[1]), "all", 0)[0]
assert [option.label for option in page.asked[-1].options] == ["*", "**", "***"]
assert check_answers(page, {"reasons": "2"})[0]["reasons"] == 2
assert "reasons" in check_answers(page, {"reasons": "4"})[1]
assert "Stars" in study_schema()["$defs"]
"""


def test_a_new_kind_is_loaded_asked_validated_and_in_the_schema(tmp_path):
    package = shutil.copytree(Path(__file__).parents[2] / "study", tmp_path / "rightreason/study")
    (package / "questions/stars.py").write_text(NEW_FILE)
    table = package / "questions/__init__.py"
    text = table.read_text().replace("    single,\n", "    single,\n    stars,\n")
    table.write_text(text.replace("    | text.FreeText", "    | stars.Stars\n    | text.FreeText"))

    study = replication_study(tmp_path / "mine") / "study.toml"
    changed = study.read_text(encoding="utf-8").replace('kind = "text"', 'kind = "stars"')
    study.write_text(changed, encoding="utf-8")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", USE, study.parent], env=environment, check=True)
