"""Weighted options, a rule for one block and rows for some arms, against sums made by hand."""

import re
import shutil
import subprocess
from random import Random

import pandas as pd
import pytest
from scipy import stats

from rightreason.analysis.analyze import analyze
from rightreason.analysis.export import export
from rightreason.analysis.planning.freeze import freeze
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from support.answers import take_part
from support.studies import edit_study, fake_render

STUDY = """
title = "Objects"
consent = { text = "Do you agree?" }
device = { check = false }
fielding = { target = 24 }
arms = [{ name = "a" }, { name = "b" }]
views.marked = { legend = "Marks." }
pages = [{ id = "end", at = "end", questions = ["plays", "age"] }]
trials = [
  { id = "one", stimuli = [{ file = "a.png", views = { marked = "a.png" } }] },
  { id = "last", pair = "two", stimuli = [{ file = "a.png", views = { marked = "a.png" } }] },
]

[[blocks]]
name = "task"
view = { a = "plain", b = "marked" }
questions = ["seen"]
after = ["liking"]

[[questions]]
id = "seen"
kind = "multiple"
required = false
text = "What mattered?"
options = ["pill", "-ghost", "cherry"]

[[questions]]
id = "liking"
kind = "grid"
text = "It was…"
labels = ["1", "2", "3", "4", "5"]
rows = ["clear", "dull", { value = "bright", label = "bright", arms = ["b"] }]

[[questions]]
id = "plays"
kind = "number"
text = "How often did you play them?"

[[questions]]
id = "age"
kind = "number"
text = "How old are you?"

[exclusions.blocks.task]
sum_of = ["plays"]
at_least = 2

[[scales]]
name = "objects"
question = "seen"
max_ticks = 2
weights = { one = { pill = 1, -ghost = -0.5 }, two = { -ghost = 1, cherry = -1 } }

[[scales]]
name = "liked"
question = "liking"
reverse = ["dull"]

[analysis]
pilot = true
contrasts = [
  { name = "Objects", outcome = "objects", levels = ["a", "b"], primary = true },
  { name = "Liked", outcome = "liked", levels = ["a", "b"] },
  { name = "Age", outcome = "age", levels = ["a", "b"] },
]
"""
WEIGHTS = {"one": {"pill": 1, "-ghost": -0.5}, "last": {"-ghost": 1, "cherry": -1}}


def written(folder):
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    (folder / "a.png").touch()
    return folder


@pytest.fixture(scope="module")
def fielded(tmp_path_factory):
    folder = written(tmp_path_factory.mktemp("weights"))
    fake_render(folder)
    freeze(folder)
    people = [{"objects": 0, "plays": number % 5} for number in range(24)]

    def script(number, page):
        random, person = Random(f"{number} {page.id}"), people[number]
        if page.trial:
            ticks = random.sample(["pill", "-ghost", "cherry"], random.randrange(4))
            if len(ticks) <= 2:
                person["objects"] += sum(WEIGHTS[page.trial].get(tick, 0) for tick in ticks)
            person["arm"] = "b" if page.view == "marked" else "a"
            return {"seen": ticks}
        if page.block:
            rows = {row.value: random.randint(1, 5) for row in page.asked[0].rows}
            assert ("bright" in rows) == (person["arm"] == "b")
            person["liked"] = (sum(rows.values()) + 6 - 2 * rows["dull"]) / len(rows)
            return {"liking": rows}
        return {"plays": person["plays"], "age": 20 + number}

    take_part(folder, 24, script)
    return folder, pd.DataFrame(people), analyze(folder)


def test_each_test_is_of_the_scores_and_people_that_the_rules_give(fielded):
    _, people, results = fielded
    kept, tests = people[people["plays"] >= 2], results.tables["contrasts"].set_index("outcome")
    for outcome in ("objects", "liked"):
        a, b = (kept.loc[kept["arm"] == arm, outcome] for arm in "ab")
        superiority = stats.mannwhitneyu(a, b).statistic / len(a) / len(b)
        found = tests.loc[outcome, ["mean_a", "mean_b", "n", "estimate"]].tolist()
        assert found == pytest.approx([a.mean(), b.mean(), 14, superiority])
    assert tests.loc["age", "n"] == 24
    assert results.tables["exclusions"]["people"].sum() == 10
    assert results.tables["reliability"][["arms", "items"]].values.tolist() == [["a", 2], ["b", 3]]


def test_the_plan_and_the_methods_state_the_rules(fielded):
    folder, _, results = fielded
    plan = (folder / "preregistration.md").read_text(encoding="utf-8")
    for text in (plan, results.summary["methods"]):
        assert "in “one”, 1 for “pill” and -0.5 for “-ghost”" in text
        assert "an answer of over 2 ticks" in text
        assert re.search("It ha[sd] “clear” and “dull” in the arm “a”", text)
        assert "left out if the sum of their “plays”" in text
        assert "Mann" in text
    assert "below 2. That applied to 10 people." in results.summary["methods"]
    assert "left out of the block “task”." in results.summary["results"]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_repeats_them(fielded, tmp_path):
    folder, _, results = fielded
    export(folder, tmp_path)
    subprocess.run(["Rscript", "reproduce.R"], cwd=tmp_path, check=True)
    again = pd.read_csv(tmp_path / "reproduced.csv")
    assert again["p"].tolist() == pytest.approx(results.tables["contrasts"]["p"].tolist())


def test_a_changed_rule_is_a_deviation(fielded, tmp_path):
    folder = shutil.copytree(fielded[0], tmp_path / "study")
    edit_study(folder, {'["plays"]': '["seconds"]'})
    summary = analyze(folder).summary
    assert (summary["primary"]["status"], summary["primary"]["n"]) == ("exploratory", 24)
    assert "the block 'task'" in summary["deviations"][0]


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("pill = 1", "pil = 1", "weights.one"),
        ("two = {", "three = {", "weights"),
        ('arms = ["b"]', 'arms = ["c"]', "rows"),
        ("blocks.task]", "blocks.other]", "exclusions.blocks"),
        ('["plays"]', '["seen"]', "sum_of"),
    ],
)
def test_a_name_that_fits_nothing_is_refused(tmp_path, old, new, key):
    edit_study(written(tmp_path), {old: new})
    with pytest.raises(UserError, match=key):
        load_study(tmp_path)
