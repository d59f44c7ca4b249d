"""Tables as people save them, through `contrast`; and tables that we write."""

import csv
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rightreason.analysis.contrast import contrast
from rightreason.analysis.tables import read_table, to_numbers, write_csv, write_latex
from rightreason.study import tables
from rightreason.study.errors import UserError

SCORES = {"maps": [4.5, 3.25, 5, 4.75, 2.5], "plain": [2.25, 3.5, 1, 2, 3]}
ROWS = [["person", "arm", "score"]]
ROWS += [[f"{arm}{at}", arm, str(x)] for arm, xs in SCORES.items() for at, x in enumerate(xs)]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)
ASK = {"outcome": "score", "condition": "arm", "levels": ("maps", "plain")}
QUALTRICS = (
    'person,arm,score,Status\nWho,Arm,"How good\nwas it?",Type\n'
    + ",".join(['"{""ImportId"":""QID1""}"'] * 4)
    + "\nme,maps,1,Survey Preview\n"
    + "".join(",".join(row) + ",IP Address\n" for row in ROWS[1:])
)


def run(tmp_path, content, **changes):
    path = tmp_path / "scores.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return contrast(path, **ASK | changes).iloc[0]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n,,\n\n"),
        "Scores; spring, 2026\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("plain0", "person,arm,score\nplain0"),
        CLEAN.replace("score", "score,note").replace("4.5", '4.5,"good, I think\n"'),
        QUALTRICS,
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, text):
    found = run(tmp_path, text)
    assert (found.statistic, found.mean_a, found.mean_b, found.n) == pytest.approx(
        (22, 4, 2.35, 10)
    )


def test_a_workbook_is_searched_for_the_sheet_and_the_header(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in [["Pilot"], [], ROWS[0], *([*row[:2], float(row[2])] for row in ROWS[1:])]:
        sheet.append(row)
    book.save(path := tmp_path / "scores.xlsx")
    assert contrast(path, **ASK).statistic[0] == 22

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(UserError, match="Several sheets"):
        contrast(path, **ASK)
    assert contrast(path, **ASK, sheet="data").statistic[0] == 22
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(UserError, match="not a readable xlsx"):
        contrast(path, **ASK)


def test_rows_left_out_are_counted(tmp_path):
    found = run(tmp_path, QUALTRICS + "x,maps,NA\ny,sham,3\nz,,3\n")
    reasons = ("Qualtrics preview", "no outcome", "condition 'sham'", "no condition")
    assert found.left_out == dict.fromkeys(reasons, 1)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "is empty"),
        ("person,arm,score\n", "no rows"),
        (CLEAN.replace("score", "scores"), "Did you mean 'scores'"),
        (CLEAN.replace("person", "Score"), "two columns named"),
        (CLEAN.replace("4.5", "4,5"), "Row 2 .* more cells"),
        (CLEAN.replace("4.5", "good"), "'good' in row 2 is not a number"),
        (CLEAN.replace("4.5", "inf"), "not a number"),
        (CLEAN.replace("4.5", '"4,5"'), "mixes decimal marks"),
        (CLEAN.replace("plain1", '"plain1'), "quotation mark"),
        (CLEAN.replace("3.25", '"3.25').replace("3.5", '"3.5"'), "from line 3"),
        (CLEAN.replace(",plain", ",plan"), "No row has 'plain'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(tmp_path, content, says):
    with pytest.raises(UserError, match=says):
        run(tmp_path, content)


def test_numbers_that_read_both_ways_need_the_decimal_mark():
    cells = pd.Series(["1,234", "12"], name="ms")
    with pytest.raises(UserError, match="decimals or thousands"):
        to_numbers(cells)
    assert to_numbers(cells, decimal=",").tolist() == [1.234, 12]
    assert to_numbers(cells, decimal=".").tolist() == [1234, 12]
    assert to_numbers(pd.Series(["1.234,5", "−2", "50%"])).tolist() == [1234.5, -2, 0.5]


@pytest.mark.parametrize(
    ("limit", "value"),
    [("MOST_BYTES", 99), ("MOST_CELLS", 29), ("MOST_ROWS", 10), ("LONGEST_LINE", 16)],
)
def test_limits(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(tables, limit, value)
    with pytest.raises(UserError, match="more than"):
        run(tmp_path, CLEAN)


def test_wide_and_long_tables_agree():
    rng = np.random.default_rng(0)
    items = [f"clip{at}" for at in range(6)]
    wide = pd.DataFrame(rng.random((24, 6)) < 0.6, columns=items).assign(arm=[1, 2] * 12)
    long = wide.reset_index().melt(["index", "arm"], var_name="clip")
    ask = {"condition": "arm", "levels": (1, 2)}
    from_long = contrast(long, outcome="value", participant="index", item="clip", **ask)
    pd.testing.assert_frame_equal(contrast(wide, outcome=items, **ask), from_long)
    assert "Hillis" in from_long.test[0]

    one_clip = contrast(long[long["clip"] == "clip0"], outcome="value", item="clip", **ask).iloc[0]
    assert "Fisher" in one_clip.test and "this one item alone" in one_clip.note
    assert "averaged" in contrast(long, outcome="value", participant="index", **ask).note[0]


def test_paired_words_get_stuart_maxwell_or_with_a_success_mcnemar():
    moves = [("unsure", "unsure")] * 5 + [("overfit", "overfit")] * 8
    moves += [("overfit", "control")] * 7 + [("control", "control")] * 11
    table = pd.DataFrame(moves, columns=["video", "saliency"])
    assert contrast(table, levels=("saliency", "video")).statistic[0] == pytest.approx(7)
    found = contrast(table, levels=("saliency", "video"), success="Control").iloc[0]
    assert (found.estimate, found.p) == pytest.approx((7 / 26, 2 / 2**7))
    asked = {"levels": ("saliency", "video"), "success": "Control", "undecided_score": 0}
    assert contrast(table, **asked).estimate[0] == pytest.approx(7 / 31)


def test_the_command_prints_one_json_document(tmp_path, cli):
    (path := tmp_path / "t.csv").write_text(
        "y,c\n" + "1,a\n" * 9 + "0,a\n" + "1,b\n" * 3 + "0,b\n" * 7
    )
    ask = ["--outcome", "y", "--condition", "c", "--levels", "b", "a", "--alternative", "less"]
    found = json.loads(cli("contrast", path, *ask, "--json").stdout)
    assert found["test"] == "Fisher's exact test"
    assert [found[key] for key in ("estimate", "low", "high", "p")] == pytest.approx(
        [-0.6, -0.8090, -0.1705, 0.00988], abs=1e-4
    )


def test_peoples_text_stays_text(tmp_path):
    texts = ["=1+1", "+cmd", "-x", "@SUM(A1)", " =2", "-3.5", 'a "b",\nc', "ünï"]
    write_csv(path := tmp_path / "t.csv", pd.DataFrame({"=text": pd.Categorical(texts), "n": -1}))
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'=text", *(f"'{text}" for text in texts[:5]), *texts[5:]]
    assert read_table(path, ["n"]).numbers("n").tolist() == [-1] * 8

    write_latex(path, pd.DataFrame({"a_b": [r"\input{x} 5% & $"]}), "#1")
    assert r"\textbackslash{}input\{x\} 5\% \& \$ \\" in path.read_text()


@pytest.mark.parametrize("separator", ";\t,")
def test_no_separator_splits_a_formula_out_of_a_cell(tmp_path, separator):
    texts = ["a;=1+1", "a; =1+1;b", "a\t@SUM(A1)", "a\n=1+1", 'a;"=1+1"']
    write_csv(path := tmp_path / "t.csv", pd.DataFrame({"id": "x", "text": texts}))
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.strip().startswith(("=", "@"))]


def test_what_prolific_withholds_is_missing(tmp_path):
    found = run(tmp_path, CLEAN + "x,maps,DATA_EXPIRED\ny,plain,CONSENT_REVOKED\nz,maps,#DIV/0!\n")
    assert (found.mean_a, found.left_out) == (4, {"no outcome": 3})


def test_a_long_cell_is_read_up_to_the_limit(tmp_path):
    noted = CLEAN.replace("score", "score,note").replace("4.5", '4.5,"{}"')
    assert run(tmp_path, noted.format("x" * 200_000)).mean_a == 4
    with pytest.raises(UserError, match="cell has more than 500,000 characters"):
        run(tmp_path, noted.format(("x" * 200_000 + "\n") * 3))


def test_a_damaged_workbook_is_refused_or_read_rightly(tmp_path):
    pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_excel(path := tmp_path / "t.xlsx", index=False)
    whole, refused = path.read_bytes(), 0
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for at in range(0, len(whole), 37):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        try:
            assert read_table(path, ["score"]).numbers("score").sum() == 31.75
        except UserError:
            refused += 1
    assert refused > 50
    for name, (old, new) in {
        "xl/workbook.xml": (b'sheetId="1"', b'sheetId="x"'),
        "xl/worksheets/sheet1.xml": (b'r="C2"', b'r="?"'),
        "xl/styles.xml": (b'<sz val="11"', b'<sz val="x"'),
    }.items():
        with zipfile.ZipFile(path, "w") as archive:
            for each, content in (parts | {name: parts[name].replace(old, new)}).items():
                archive.writestr(each, content)
        with pytest.raises(UserError, match="not a readable xlsx"):
            read_table(path, ["score"])
