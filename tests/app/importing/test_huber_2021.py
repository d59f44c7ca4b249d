import shutil
from pathlib import Path

import pandas as pd
import pytest

import rightreason
from rightreason.analysis.planned_tests import run_contrast
from rightreason.analysis.results.verdicts import statistic
from rightreason.study.spec.analysis import Contrast
from support.studies import fake_render

EXAMPLE = Path(__file__).parents[3] / "docs" / "examples" / "huber-2021"


def test_the_raw_exports_give_all_sixteen_tests(reference, tmp_path):
    outside, study = reference / "huber-2021", shutil.copytree(EXAMPLE, tmp_path / "huber")
    (study / "videos").symlink_to(outside / "videos")
    # Converting the videos takes a minute, and changes no number.
    named = {
        file
        for trial in rightreason.load_study(study).trials
        for each in trial.stimuli
        for file in (each.file, *each.views.values())
    }
    assert named == {f"videos/{path.name}" for path in (outside / "videos").iterdir()}
    fake_render(study)
    done = rightreason.import_answers(study, sorted(outside.glob("results_*")), study / "map.toml")
    assert (done.added, done.completed) == (173, 133)

    results = rightreason.analyze(study)
    assert "for these trials" in results.headline
    assert statistic(results.sources["contrasts"][0]) == "U = 334.5"
    assert "For every contrast, p was one-sided" in results.summary["methods"]
    tests = results.tables["contrasts"].set_index(["outcome", "a", "b"])
    expected = pd.read_csv(outside / "expected.csv", index_col=["outcome", "a", "b"])
    assert len(expected) == len(tests) == 16
    for key, row in expected.iterrows():
        ours = tests.loc[key]
        assert (ours.people_a, ours.people_b, ours.statistic) == (row.n_a, row.n_b, row.U)
        assert [ours.mean_a, ours.mean_b] == pytest.approx([row.mean_a, row.mean_b], abs=6e-5)
        assert ours.p == pytest.approx(row.p_a_less, abs=1e-6)

    # Accuracy by each person's score ranks people as the authors' count of right choices does.
    data = rightreason.load_dataset(study, purpose=None)
    for (_, a, b), row in expected.loc[["comparisons"]].iterrows():
        asked = Contrast(name="c", levels=(a, b), alternative="less", over="people")
        ours = run_contrast(data, asked)
        assert (ours.statistic, ours.p) == pytest.approx((row.U, row.p_a_less), abs=1e-6)
