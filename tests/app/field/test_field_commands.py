import csv
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from typer.testing import CliRunner

from rightreason.app.cli.main import cli
from rightreason.app.field.links import classroom_links
from rightreason.app.field.simulation import simulate
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork import traffic
from rightreason.db.overview import status
from rightreason.db.reading.history import choose
from rightreason.db.reading.naming import describe_current
from rightreason.db.reading.records import Records
from rightreason.study.errors import UserError
from support.fieldwork import field_of, finished
from support.studies import controlled_study, edit_study, own_videos_study


def run(*arguments, typed=None):
    return CliRunner().invoke(cli, list(map(str, arguments)), input=typed, catch_exceptions=False)


def test_a_classroom_study_from_links_to_withdrawal(tmp_path):
    folder = own_videos_study(tmp_path / "s", append='[recruiter]\nkind = "classroom"')
    assert "nobody yet" in run("status", folder).stdout
    for count in (1, 2):
        run("links", folder, "--count", count, "--url", "https://uni.test/study/?lang=de")
    with (folder / "links.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["new"] for row in rows] == ["FALSE", "TRUE", "TRUE"]
    codes = [parse_qs(urlsplit(row["link"]).query)["link"][0] for row in rows]

    with Database.open(folder) as database:
        field = field_of(database)
        finished(field, codes[0])
        for command, state in (("pause", "paused"), ("close", "closed")):
            assert f"is {state}" in run(command, folder).stdout
            assert field.arrive(codes[1]) == state
        run("reopen", folder)
        finished(field, codes[1])
    run("unblind", folder)
    assert "Approve: 2" in run("payments", folder, "--out", tmp_path / "pay").stdout
    assert "18 pages from 2" in run("backup", folder, "--out", tmp_path / "copy.db").stdout

    assert run("withdraw", folder, codes[0], typed="n\n").exit_code == 1
    assert "2 completed" in run("status", folder).stdout
    said = run("withdraw", folder, codes[0], "--yes").stdout
    assert "approve.txt (payments)" in said
    assert "copy.db (backup)" in said
    assert "had them as 'approve'" in said and "NOT erased" not in said
    restored = run("restore", folder, tmp_path / "copy.db", "--overwrite").stdout
    assert "Restored 1 participant" in restored
    assert "1 completed, 1 withdrawn" in run("status", folder).stdout
    with Records.open(folder) as records:
        assert [look.details["by"] for look in records.looks()] == ["reopen", "unblind"]


def test_links_need_a_classroom_and_an_address(tmp_path):
    folder = own_videos_study(tmp_path / "a")
    with pytest.raises(UserError, match="classroom"):
        run("links", folder, "--count", 1, "--url", "https://uni.test/")
    folder = own_videos_study(tmp_path / "b", append='[recruiter]\nkind = "classroom"')
    for count, url, cause in ((1, "uni.test", "--url"), (100_001, "https://uni.test", "100,000")):
        with pytest.raises(UserError, match=cause):
            run("links", folder, "--count", count, "--url", url)


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8-sig"), (";", "cp1252")])
def test_links_keep_what_the_teacher_wrote(tmp_path, separator, encoding):
    folder = own_videos_study(tmp_path, append='[recruiter]\nkind = "classroom"')
    path, links = classroom_links(folder, 3, "https://uni.test/")
    codes = sorted((link.rpartition("=")[2] for link in links), reverse=True)
    rows = [["Class 7b"], ["Name", "Code", "link", "new", "used", "sum"]]
    rows += [
        ["Zoë; A, B", c, f"https://uni.test/?link={c}", "TRUE", "FALSE", "=1+1"] for c in codes
    ]
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    with Database.open(folder) as database:
        field_of(database).arrive(codes[1])
    rows[3][4] = "TRUE"

    def refreshed(count):
        classroom_links(folder, count, "https://uni.test/")
        with path.open(encoding=encoding, newline="") as file:
            return list(csv.reader(file, delimiter=separator))

    assert refreshed(0) == rows
    longer = refreshed(1)
    assert [row[:3] for row in longer[:-1]] == [row[:3] for row in rows]
    assert [row[3] for row in longer[2:]] == ["FALSE", "FALSE", "FALSE", "TRUE"]
    path.write_text("name,mark\nZoe,3\n")
    with pytest.raises(UserError, match="no column 'code'"):
        classroom_links(folder, 1, "https://uni.test/")
    assert path.read_text() == "name,mark\nZoe,3\n"


def test_status_names_versions_and_says_when_the_study_is_full_or_busy(tmp_path):
    folder = own_videos_study(tmp_path, append="[fielding]\ntarget = 3")
    first = (folder / "study.toml").read_text()
    with Database.open(folder) as database:
        finished(field_of(database))
        edit_study(folder, replace={'safer?"\nseed': 'safest?"\nseed'})
        assert "nobody has begun" in describe_current(folder)
        assert choose(status(folder).editions).name == "v1"
        finished(field_of(database))
        assert choose(status(folder).editions).name == "v2"
        assert "is open" in run("status", folder).stdout
        finished(field_of(database))
        (folder / "study.toml").write_text(first)
        for server in ("a", "b", "b"):
            traffic.report(database, server, traffic.Traffic(5, 5, 6, 105, 0))
    said = run("status", folder)
    assert "is full" in said.stdout
    assert re.search(r"v1 \(.*1 of 1 completed, the study file's, analysed by default", said.stdout)
    assert re.search(r"v2 \(.*changed title\): 2 of 2 completed\.", said.stdout)
    assert describe_current(folder).removeprefix("version") in said.stdout
    assert "10 connected and room for 10" in said.stderr
    used = status(folder).editions
    assert choose(used, "V2") is choose(used, used[1].id[:6]) is used[1]


def test_output_survives_a_narrow_code_page(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "研究−1" in cli("pause", own_videos_study(tmp_path / "研究−1")).stdout


@pytest.mark.parametrize(("effect", "decision"), [(0, "go on"), (0.6, "stop")])
def test_a_planned_look_says_go_on_or_stop_and_is_no_look(tmp_path, effect, decision):
    folder = controlled_study(
        tmp_path, replace={"[analysis]": "[analysis]\nlooks = [36]\nspending = 'pocock'"}
    )
    simulate(folder, 3, seed=1, effect=effect)
    assert "Planned look" not in run("status", folder, "--simulated").stdout
    simulate(folder, 33, seed=2, effect=effect)
    said = run("status", folder, "--simulated").stdout
    assert said.splitlines()[-1] == f"Planned look 1, at 36 completed: {decision}."
    with Records.open(folder, simulated=True) as records:
        assert records.log("look") == []


def test_commands_read_the_database_that_the_variable_names(tmp_path, monkeypatch):
    folder = own_videos_study(tmp_path / "s")
    monkeypatch.setenv("RIGHTREASON_DATABASE", url := f"sqlite:///{tmp_path}/elsewhere.db")
    with Database.open(folder, url) as database:
        finished(field_of(database))
    assert describe_current(folder, url).startswith("version v1 ")
    assert describe_current(folder, url) in " ".join(run("check", folder).stdout.split())
    with pytest.raises(UserError, match="RIGHTREASON_DATABASE"):
        run("demo", tmp_path / "demo")
    assert not (tmp_path / "demo").exists()
