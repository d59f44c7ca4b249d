"""`contrast` tests people's answers, and nothing else that a table holds."""

import numpy as np
import pandas as pd
import pytest

from rightreason.analysis.analyze import analyze
from rightreason.analysis.contrast import contrast
from rightreason.analysis.export import export
from rightreason.study.errors import UserError
from support.answers import take_part
from support.studies import edit_study

AB = {"condition": "arm", "levels": "ab"}
MARKS = {"condition": "arm", "levels": ["marked-long+marked-short", "plain-long+plain-short"]}


def table_of(answers, *codes):
    """Each arm gives every answer four times, and the codes follow in the first arm."""
    arms = [*"a" * 4 * len(answers), *"b" * 4 * len(answers), *"a" * len(codes)]
    return pd.DataFrame({"arm": arms, "y": pd.Series([*answers] * 8 + [*codes], dtype=object)})


def test_an_export_gives_what_analyze_gives(designs, tmp_path):
    edit_study(designs, {"target = 48": "target = 60"})
    take_part(designs, 8, pages=14)
    export(designs, tmp_path / "out", excel=True)
    primary = analyze(designs).summary["primary"]
    files = {
        "data/study-trials_data.csv": [],
        "excel/trials.csv": [],
        "data/study-answers_data.csv": ["question=better"],
    }
    for name, more in files.items():
        where = ["block=second", *more]
        found = contrast(tmp_path / "out" / name, outcome="correct", where=where, **MARKS).iloc[0]
        assert (found.estimate, found.p, found.n) == pytest.approx(
            (primary["estimate"], primary["p"], primary["n"])
        )
        assert {"not included", "null trial"} <= set(found.left_out)

    trials, answers = (tmp_path / "out" / name for name in list(files)[::2])
    picked = contrast(trials, outcome="choice", success="good", where=["block=second"], **MARKS)
    assert picked.p[0] == pytest.approx(primary["p"])
    with pytest.raises(UserError, match=r"--where block=first\+second"):
        contrast(trials, outcome="correct", **MARKS)
    with pytest.raises(UserError, match="--where about="):
        contrast(answers, outcome="number", where=["block=second"], **MARKS)


@pytest.mark.parametrize("column", ["participant", "Subject ID", "PROLIFIC_PID", "id"])
def test_a_persons_rows_are_not_counted_as_people(tmp_path, column):
    table = table_of([1, 2, 3]).assign(**{column: np.arange(24) // 2})
    table.to_csv(file := tmp_path / "t.csv", index=False)
    for data in (table, file):
        with pytest.raises(UserError, match="add --participant"):
            contrast(data, outcome="y", **AB)
        assert contrast(data, outcome="y", participant=column, **AB).n[0] == 12


FIVE = [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("answers", "codes"),
    [
        *((FIVE, [code]) for code in (-99, "−99", -9, -1, 9, 99, 999, -999, 77, "99.0", 99.9)),
        (FIVE, [8, 9]),
        (FIVE, [97, 98, 99]),
        (FIVE, [-77, -66, 99]),
        ([0, 1], [-1]),
        ([0, 1], [9]),
        ([-3, -1, 0, 2], [-99]),
        ([0, 40, 100], [999]),
        ([310.5, 2200, 9000], [-1]),
        (["yes", "no"], [-99]),
    ],
)
def test_a_likely_code_is_refused_until_it_is_named(answers, codes):
    table = table_of(answers, *codes)
    for named in range(len(codes)):
        with pytest.raises(UserError, match=r"in row \d+ looks like a code.*--missing="):
            contrast(table, outcome="y", missing=codes[:named], **AB)
    found = contrast(table, outcome="y", missing=codes, **AB).iloc[0]
    assert found.mean_a == pytest.approx(found.mean_b)
    assert found.left_out == {"no outcome": len(codes)}


@pytest.mark.parametrize(
    "answers",
    [
        range(1, 10),
        range(11),
        range(-3, 4),
        [-2, -1, 1, 2],
        [-1, 1],
        [40, 75, 88, 99],
        [-9.5, -9, 3],
    ],
)
def test_true_values_are_not_taken_for_codes(answers):
    assert contrast(table_of(answers), outcome="y", **AB).mean_a[0] == pytest.approx(
        np.mean(answers)
    )


def test_codes_are_found_in_scales_covariates_and_words():
    table = table_of(FIVE).assign(z=lambda t: 6 - t["y"], age=20 + np.arange(40))
    table.loc[3, "z"], table.loc[5, "age"] = -99, 999
    for ends in ({}, {"ends": (1, 5)}):
        with pytest.raises(UserError, match=r"'z', -99 in row 3.*--missing=-99"):
            contrast(table, outcome=["y", "z"], scale=True, **ends, **AB)
    with pytest.raises(UserError, match="--missing=age=999"):
        contrast(table, outcome="y", covariate="age", **AB)
    assert contrast(table, outcome="y", covariate="age", missing=["age=999"], **AB).n[0] == 39
    assert contrast(table, outcome="y", covariate="age", genuine=[999], **AB).n[0] == 40
    words = table_of(["left", "right"], "Missing", "Prefer not to say", ".a", "?")
    assert contrast(words, outcome="y", success="left", **AB).mean_a[0] == 0.5


@pytest.mark.parametrize("word", ["Can’t tell", "I don't know", "unsure", "About the same"])
def test_bolder_guessers_are_no_more_accurate(word):
    table = table_of(["n", "e", "s", "w"], *[word] * 16)
    asked = {"outcome": "y", "success": "n", **AB}
    for chance in ({"against": 0.25}, {"undecided_score": 0.25}):
        found = contrast(table, **chance, **asked).iloc[0]
        assert (found.mean_a, found.rows_a) == (pytest.approx(0.25), 32)
        assert "16 undecided answers scored 0.25" in found.note
    apart = contrast(table, **asked).iloc[0]
    assert (apart.mean_a, apart.beside[0]["estimate"]) == (0.25, -0.5)
    assert contrast(table, undecided_score=0, **asked).mean_a[0] == 0.125
    assert contrast(table, **asked | {"success": word}).mean_a[0] == 0.5
