"""A withdrawal is judged by searching every byte of every file."""

import os
import shutil
import sqlite3
import threading
from contextlib import closing

import openpyxl
import pandas as pd
import pytest

from rightreason.analysis.analyze import analyze
from rightreason.analysis.coding import read_coding_sheets, write_coding_sheet
from rightreason.analysis.export import export
from rightreason.app.deploy.hourly import back_up_if_due
from rightreason.app.field.payments import payments
from rightreason.db.backups import backup, restore
from rightreason.db.connection import engines, leases
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork.references import token_digest
from rightreason.db.ledger import BonusLedger
from rightreason.db.overview import status
from rightreason.db.reading.records import Records
from rightreason.db.withdrawal import withdraw
from rightreason.study.errors import UserError
from support.fieldwork import field_of, finished, walk
from support.studies import own_videos_study

PAID = '[recruiter]\nkind = "generic"\n[payment]\nbonus_per_correct = 0.1'
SECRET = '=my secret; "quoted",\r\nand <ü> ' + "my secret " * 400
THEIRS = ("my secret", "5f3a-goes", "P000002")


@pytest.fixture
def folder(tmp_path):
    folder = own_videos_study(tmp_path / "study", append=PAID)
    with Database.open(folder) as database:
        field = field_of(database)
        for name, text in (("5f3a", "first,\nwords"), ("5f3a-goes", SECRET), ("x", "last words")):
            finished(field, name, answers={"comments": text})
    return folder


def holding(root, *words):
    files = (path for path in root.rglob("*") if path.is_file())
    return {path for path in files if any(word.encode() in path.read_bytes() for word in words)}


def others_in(folder, url=None):
    with Records.open(folder, url) as records:
        return [row for row in records.responses() if row.participant != "P000002"]


def test_nothing_of_them_is_left_in_any_file_and_nothing_else_is_lost(folder, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    copies = [backup(folder).path, backup(folder, elsewhere / "week.bak").path]
    back_up_if_due(folder)
    (hourly,) = folder.glob("backups/hourly-*")
    os.utime(hourly, (1e9, 1e9))
    copies += [hourly, restore(folder, copies[0], overwrite=True).replaced]
    everything = {"recruiter_ids": True, "free_text": True, "excel": True}
    export(folder, elsewhere / "export", **everything)
    analyze(folder, folder / "report")
    payments(folder, elsewhere / "pay")
    BonusLedger(folder).claim("batch", ["5f3a-goes"])
    sheet = write_coding_sheet(folder, elsewhere / "sheet.csv")
    coders = [elsewhere / "ann.csv", folder / "bob.csv"]
    sheet.assign(codes="café").to_csv(coders[0], sep=";", index=False)
    sheet.assign(codes="b").to_csv(coders[1], index=False)
    read_coding_sheets(folder, coders, elsewhere / "coding")
    coders[0].write_bytes(coders[0].read_bytes().decode().encode("cp1252"))
    # What a killed export leaves.
    shutil.copy(elsewhere / "export/free-text.csv", elsewhere / "export/.partial-1.csv")
    before, held = others_in(folder), holding(tmp_path, *THEIRS)
    others = holding(tmp_path, "last words") - {elsewhere / "export/.partial-1.csv"}

    done = withdraw(folder, "5F3A-goes")
    assert holding(tmp_path, *THEIRS, token_digest("5f3a-goes")) == {folder / "bonus-ledger.sqlite"}
    assert not holding(tmp_path, *THEIRS)
    assert {copy.path for copy in done.erased_from} == held - {folder / "responses.db"}
    assert done.finished and not done.copies and not status(folder).erasing
    assert [decision for decision, _ in done.listed_pay] == ["approve"] and done.bonus_sent

    assert holding(tmp_path, "last words") == others
    assert all(others_in(folder, f"sqlite:///{path}") == before for path in copies)
    assert hourly.stat().st_mtime == 1e9
    coded = pd.read_csv(coders[0], sep=";", encoding="cp1252")
    assert set(coded["text"]) == {"first,\nwords", "last words"} and set(coded["codes"]) == {"café"}
    payments(folder, tmp_path / "again")
    for name in ("approve.txt", "bonuses.txt", "payments.csv"):
        assert (elsewhere / "pay" / name).read_bytes() == (tmp_path / "again" / name).read_bytes()
    export(folder, tmp_path / "again", **everything)
    for name in ("data/study-trials_data.csv", "data/study-answers_data.csv", "free-text.csv"):
        paths = (elsewhere / "export" / name, tmp_path / "again" / name)
        pd.testing.assert_frame_equal(*map(pd.read_csv, paths))


def test_what_is_out_of_reach_is_named_and_a_second_run_finishes(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(engines, "patience", lambda bulk: 0.1)
    disk, locked = tmp_path / "disk", backup(folder).path
    backup(folder, disk / "copy.db")
    export(folder, disk / "export", free_text=True)
    sheet = write_coding_sheet(folder, folder / "sheet.csv")
    sheet.to_excel(book := folder / "coded.xlsx", index=False)
    (damaged := folder / "backups" / "damaged.db").write_bytes(b"x" * 99 + locked.read_bytes())
    disk.rename(tmp_path / "unplugged")
    with closing(sqlite3.connect(locked)) as other:
        other.execute("BEGIN IMMEDIATE")
        done = withdraw(folder, "5f3a-goes")
    left = {copy.path: copy.reason for copy in done.copies}
    assert set(left) == {locked, damaged, book, disk / "copy.db", disk / "export"}
    assert not done.finished and "P000002 is unfinished" in status(folder).warnings[-1]

    (tmp_path / "unplugged").rename(disk)
    damaged.unlink()
    workbook = openpyxl.load_workbook(book)
    (row,) = (cell.row for cell in workbook.active["A"][1:] if cell.value in left[book])
    workbook.active.delete_rows(row)
    workbook.save(book)
    assert withdraw(folder, "5f3a-goes").finished
    assert not holding(tmp_path, *THEIRS) and not status(folder).erasing


def test_a_copy_whose_folder_was_deleted_is_waited_for_until_that_is_said(folder, tmp_path):
    shutil.rmtree(backup(folder, tmp_path / "disk" / "copy.db").path.parent)
    assert not withdraw(folder, "P000002").finished
    assert withdraw(folder, "P000002", missing_are_deleted=True).finished


def test_a_backup_under_way_is_waited_for(folder, tmp_path, monkeypatch):
    copy_to, copied, go_on = Database.copy_to, threading.Event(), threading.Event()

    def slowly(database, path):
        result = copy_to(database, path)
        copied.set()
        go_on.wait(60)
        return result

    monkeypatch.setattr(Database, "copy_to", slowly)
    (running := threading.Thread(target=backup, args=(folder, tmp_path / "slow.db"))).start()
    copied.wait(60)
    with monkeypatch.context() as patch:
        patch.setattr(leases, "COPY_SECONDS", 0.1)
        done = withdraw(folder, "P000002")
    assert not done.finished and "still being written" in done.warning
    threading.Timer(0.3, go_on.set).start()
    assert withdraw(folder, "P000002").finished
    running.join()
    assert not holding(tmp_path, *THEIRS)


def test_backups_elsewhere_are_found_after_the_database_was_lost(folder, tmp_path):
    first = backup(folder).path
    backup(folder, tmp_path / "later.db")
    (folder / "responses.db").unlink()
    restore(folder, first)
    assert withdraw(folder, "P000002").finished and not holding(tmp_path, *THEIRS)


def test_another_run_keeps_its_own_people_of_the_same_pseudonym(folder, tmp_path):
    pilot = own_videos_study(tmp_path / "pilot", append=PAID)
    with Database.open(pilot) as database:
        field = field_of(database, clock=lambda: 3e9)
        for name in "abcd":
            finished(field, name)
    kept = [backup(pilot, folder / "pilot.db").path, folder / "old/data/study-trials_data.csv"]
    export(pilot, folder / "old")
    kept.append(folder / ".partial-1.db")
    kept[-1].write_bytes(b"P000002 of another study, which is being backed up")
    (folder / "payments.csv").write_text("item,cost\nserver,5\n")
    before = [path.read_bytes() for path in kept]
    assert withdraw(folder, "P000002").finished
    for name in ("P000002", "P000004"):
        with pytest.raises(UserError, match="No participant"):
            withdraw(folder, name)
    assert [path.read_bytes() for path in kept] == before


def test_a_report_that_quotes_free_text_loses_one_row(folder):
    with Database.open(folder) as database:
        finished(field_of(database), "twin", answers={"comments": "last words"})
    row = "<tr><td>comments</td><td>{}</td></tr>\n".format
    (page := folder / "report.html").write_text(row("last words") * 2 + row("a &amp; b"))
    withdraw(folder, "twin")
    assert page.read_text() == row("last words") + row("a &amp; b")


def test_the_export_and_the_report_identify_nobody(folder, tmp_path):
    with Database.open(folder) as database:
        field = field_of(database)
        field.arrive("only-looked")
        assert walk(field, field.arrive("no"), answers={"consent": False}).ending == "no_consent"
    tables = export(folder, out := tmp_path / "out")
    assert not holding(out, "words", "my secret", "5f3a", "P000004", "P000005", "viewport")
    people = pd.read_csv(out / "data" / "study-participants_data.csv")
    assert people["started_at"].tolist() == ["2096-10-02"] * 3
    assert set(tables["answers"].query("question == 'comments'")["status"]) == {"answered"}
    analyze(folder, out)
    assert holding(out, "last words", "my secret") == {out / "free-text.csv"}
