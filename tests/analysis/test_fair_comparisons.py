"""Who left, how large an arm is and how bold people are must not make an effect."""

import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rightreason.analysis.analyze import analyze
from rightreason.analysis.contrast import contrast
from rightreason.analysis.dataset import load_dataset
from rightreason.analysis.export import export
from rightreason.analysis.inference.comparison import Comparison
from rightreason.analysis.inference.term import Term
from rightreason.analysis.planned_tests import run_contrast
from rightreason.analysis.planning.freeze import freeze
from rightreason.analysis.planning.preregistration import FILE, load_preregistration
from rightreason.study.spec.analysis import Contrast
from support.answers import side_of, take_part
from support.studies import edit_study, fake_render

ARMS = ("ax", "ay", "bx", "by")
MAIN = Contrast(name="main", levels=(("ax", "ay"), ("bx", "by")))
PLAN = """
[analysis]
pilot = true
mixed_model = false
[[analysis.contrasts]]
name = "a against b"
levels = [["ax", "ay"], ["bx", "by"]]
primary = true
[[analysis.contrasts]]
name = "views"
factor = "view"
levels = ["marked", "plain"]
[[analysis.contrasts]]
name = "guessing"
[[analysis.contrasts]]
name = "guessing the move"
question = "move"
[[analysis.contrasts]]
name = "sure"
outcome = "sure"
levels = ["ax", "bx"]
"""


def write_study(folder):
    """Four arms, of which two see marks. A pick is among three, and a move among four."""
    stimuli = ", ".join(
        f'{{ role = "{role}", file = "a.png", views = {{ marked = "a.png" }} }}'
        for role in ("good", "bad", "worse")
    )
    moves = ", ".join(f'{{ value = "{v}", label = "{v}" }}' for v in (*"nesw", "unsure"))
    arms = "".join(f'[[arms]]\nname = "{arm}"\n' for arm in ARMS)
    trials = "".join(
        f'[[trials]]\nid = "t{at}"\nkey = "good"\nkeys = {{ move = "n" }}\nstimuli = [{stimuli}]\n'
        for at in range(6)
    )
    (folder / "a.png").touch()
    (folder / "study.toml").write_text(
        f"""title = "Scripted"
[consent]
text = "Do you agree?"
[fielding]
target = 32
[views.marked]
legend = "Marks."
{arms}
[[blocks]]
name = "main"
view = {{ ax = "plain", ay = "marked", bx = "plain", by = "marked" }}
questions = ["which", "sure", "move"]
[[questions]]
id = "which"
kind = "pick"
role = "judgement"
text = "Which is best?"
options = [{{ value = "same", label = "The same" }}, {{ value = "unsure", label = "Can't tell" }}]
[[questions]]
id = "sure"
kind = "confidence"
text = "How sure are you?"
[[questions]]
id = "move"
kind = "single"
text = "Which move is next?"
options = [{moves}]
{trials}{PLAN}""",
        encoding="utf-8",
    )
    fake_render(folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("study"), np.random.default_rng(0)

    def script(number, page):
        if page.kind != "trial":
            return {}
        right = 0.8 if page.view == "marked" else 0.3
        choice = str(random.choice(["good", "bad"], p=[right, 1 - right]))
        choice = str(random.choice([choice, "unsure", "same"], p=[0.7, 0.2, 0.1]))
        sure = 0 if choice in ("unsure", "same") else int(random.choice([50, 75, 100]))
        move = str(random.choice(["n", "s", "unsure"]))
        return {"which": side_of(page, choice), "sure": sure, "move": move}

    write_study(folder)
    take_part(folder, 32, script)
    return folder


@pytest.fixture(scope="module")
def data(folder):
    return load_dataset(folder, purpose=None)


def without(data, arm, count):
    people = data.participants
    gone = people.index.isin(people[people["arm"] == arm].index[:count])
    return replace(data, participants=people.assign(included=~gone))


def scores(data):
    trials = data.of(data.trials)
    return trials.assign(y=trials["choice"].map({"good": 1, "bad": 0}).astype(float).fillna(1 / 3))


def test_an_undecided_answer_scores_the_chance_of_its_own_question(folder, data):
    results = analyze(folder)
    tests = results.tables["contrasts"].set_index("name")
    assert tests.loc["guessing", "estimate"] == pytest.approx(scores(data)["y"].mean())
    moves = data.answers.query("question == 'move'")["value"].map({"n": 1, "s": 0, "unsure": 0.25})
    assert tests.loc["guessing the move", "estimate"] == pytest.approx(moves.astype(float).mean())
    by_arm = scores(data).groupby("arm")["y"].mean()
    assert list(results.tables["accuracy"]["accuracy"]) == pytest.approx(list(by_arm[list(ARMS)]))


def test_the_confidence_table_and_its_contrast_take_the_same_answers(folder):
    tables = analyze(folder).tables
    tested = tables["means"].query("contrast == 'sure'").set_index("level")
    shown = tables["confidence"].set_index("condition").loc[tested.index]
    assert list(tested["answers"]) == list(shown["answers"])
    assert list(tested["unweighted"]) == pytest.approx(list(shown["confidence"]))
    assert shown["confidence"].min() >= 50


def test_a_main_effect_weights_its_arms_equally_whether_or_not_it_names_them(data):
    fewer = without(data, "bx", 5)
    means = scores(fewer).groupby("arm")["y"].mean()[list(ARMS)]
    assert run_contrast(fewer, MAIN).estimate == pytest.approx(means @ [1, 1, -1, -1] / 2)
    views = Contrast(name="views", factor="view", levels=("marked", "plain"))
    assert run_contrast(fewer, views).estimate == pytest.approx(means @ [-1, 1, -1, 1] / 2)


@pytest.mark.parametrize("lost", [7, 8])
def test_a_main_effect_is_not_tested_once_an_arm_is_gone(data, lost):
    assert run_contrast(without(data, "bx", lost), MAIN).p is None


@pytest.mark.parametrize("edition", [1, 2])
def test_a_frozen_plan_keeps_its_rules_in_the_report_and_in_r(tmp_path, folder, data, edition):
    study = shutil.copytree(folder, tmp_path / "study")
    freeze(study)
    if edition == 1:
        plan = json.loads((study / FILE).read_text("utf-8")) | {"format": 1}
        del plan["analysis"]["edition"], plan["analysis"]["undecided"]
        (study / FILE).write_text(json.dumps(plan), encoding="utf-8")
    assert load_preregistration(study).analysis.edition == edition
    results = analyze(study)
    tests = results.tables["contrasts"].set_index("name")
    accuracy = data.trials["correct"].mean() if edition == 1 else scores(data)["y"].mean()
    assert tests.loc["guessing", "estimate"] == pytest.approx(accuracy)
    assert ("first edition" in results.summary["methods"]) == (edition == 1)
    assert not [each for each in results.summary["deviations"] if "analysis." in each]

    export(study, out := tmp_path / "export")
    subprocess.run(["Rscript", out / "reproduce.R"], check=True, capture_output=True)
    columns = ["estimate", "low", "high", "p"]
    theirs = pd.read_csv(out / "reproduced.csv").set_index("name")[columns]
    assert theirs.to_numpy() == pytest.approx(tests[columns].to_numpy(dtype=float))

    edit_study(study, {"mixed_model = false": 'mixed_model = false\nundecided = "wrong"'})
    changed = "analysis.undecided was chance and is now wrong."
    assert (changed in analyze(study).summary["deviations"]) == (edition == 2)


def test_pooled_conditions_with_their_own_items_weigh_equally():
    sizes, means = {"ax": 8, "ay": 4, "bx": 4, "by": 8}, {"x": 0, "y": 10}
    noise = np.random.default_rng(0)
    table = pd.DataFrame(
        {"who": who, "block": block, "clip": f"{block}{at}", "y": means[block[1]] + noise.normal()}
        for who in range(20)
        for block, size in sizes.items()
        for at in range(size)
    )
    columns = {"outcome": "y", "condition": "block", "participant": "who", "item": "clip"}
    found = contrast(table, levels=["ax+ay", "bx+by"], **columns).iloc[0]
    assert found.estimate == pytest.approx(table.groupby("block")["y"].mean() @ [1, 1, -1, -1] / 2)


def test_a_small_arm_that_lacks_some_items_still_weighs_as_much():
    who, clip = np.indices((48, 12)).reshape(2, -1)
    table = pd.DataFrame({"who": who, "clip": clip, "arm": np.array(ARMS)[who % 4]})
    table = table.assign(y=10 * (who % 2) + clip).query("arm != 'bx' or clip > 2")
    columns = {"outcome": "y", "condition": "arm", "participant": "who", "item": "clip"}
    found = contrast(table, levels=["ax+ay", "bx+by"], **columns)
    assert found.estimate[0] == pytest.approx(0, abs=1e-6)


@pytest.fixture
def unchanged():
    """Nobody changes, and in one arm the lowest scorers have no second answers."""
    random = np.random.default_rng(0)
    who, clip = np.indices((80, 6)).reshape(2, -1)
    before = who // 2 + random.normal(size=len(who))
    table = pd.DataFrame({"who": who, "clip": clip, "arm": np.array([*"ab"])[who % 2]})
    table = table.assign(before=before, after=before + random.normal(size=len(who)))
    return table.assign(after=table["after"].mask((table["arm"] == "a") & (who < 50)))


def test_a_change_is_that_of_the_people_who_answered_twice(unchanged):
    table = unchanged.query("clip == 0")
    found = contrast(table, outcome="after", baseline="before", condition="arm", levels="ab")
    both = table.dropna()
    theirs = stats.ttest_ind(*(g.after - g.before for _, g in both.groupby("arm")), equal_var=False)
    assert (found.p[0], found.n[0]) == (pytest.approx(theirs.pvalue), len(both))


@pytest.mark.parametrize("item", [None, "clip", "own clip"])
@pytest.mark.parametrize("midway", [False, True])
@pytest.mark.parametrize(
    "question",
    [
        {"condition": "arm", "levels": "ab", "by": "time"},
        {"condition": "time", "levels": ["after", "before"], "by": "arm"},
        {"condition": "time", "levels": ["after", "before"], "covariate": "age"},
    ],
)
def test_dropouts_make_no_change_in_a_long_table(unchanged, question, midway, item):
    if midway:
        begun = unchanged["after"].isna() & (unchanged["clip"] == 0)
        unchanged = unchanged.assign(after=unchanged["after"].mask(begun, unchanged["before"]))
    table = unchanged.melt(["who", "clip", "arm"], var_name="time").assign(age=1)
    table["own clip"] = table["time"] + table["clip"].astype("str")
    found = contrast(table, outcome="value", participant="who", item=item, **question).iloc[0]
    assert abs(found.estimate) < 0.3


def test_each_simulated_study_gets_the_test_of_its_own_answers():
    random, arm = np.random.default_rng(0), np.arange(40) < 20
    values = 1.0 * (random.random((40, 6)) < 0.5)
    values[::5, ::2] = 0.5
    test = Comparison(np.arange(40), np.zeros(40), arm, term=Term())
    each = [test.estimate(column, binary=True) for column in values.T]
    assert test.p_values(values, "two-sided") == pytest.approx([result.p for result in each])
    assert [result.test.split()[0] for result in each[:2]] == ["t", "Fisher's"]
    shown = [test.equivalence(column, 0.3, 0.05, binary=True)["equivalent"] for column in values.T]
    assert list(test.equivalences(values, 0.3, 0.05, binary=True)) == shown
