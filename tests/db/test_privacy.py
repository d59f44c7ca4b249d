from pathlib import Path
from unittest.mock import Mock

import pytest
from sqlalchemy import select

from rightreason.db.backups import backup, discard, restore
from rightreason.db.connection import events, tables
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork import control
from rightreason.db.fieldwork.references import LETTERS, reference
from rightreason.db.fieldwork.visits import Refusal
from rightreason.db.overview import status
from rightreason.db.reading.records import Records
from rightreason.db.withdrawal import identities, withdraw
from rightreason.study.errors import UserError
from support.fieldwork import assert_counts_are_true, field_of, finished
from support.studies import edit_study


def tables_holding(database, text):
    with database.connect() as connection:
        return {
            table.name
            for table in tables.metadata.sorted_tables
            if text in repr(connection.execute(select(table)).all())
        }


def test_the_page_for_ethics_boards_names_every_table():
    page = (Path(__file__).parents[2] / "docs/reference/privacy.md").read_text(encoding="utf-8")
    assert [name for name in tables.metadata.tables if f"`{name}`" not in page] == []


def test_a_recruiter_id_is_in_one_table_only(database):
    finished(field_of(database), "5f3a-recruit")
    assert tables_holding(database, "5f3a-recruit") == {"recruits"}


def test_withdrawing_erases_one_person_and_keeps_a_count(database, folder, url):
    field = field_of(database, target=2)
    finished(field, "bystander", answers={"comments": "innocuous"})
    visit = field.arrive("5f3a-recruit")
    gone = finished(field, "5f3a-recruit", answers={"comments": "my secret " * 450})
    assert withdraw(folder, " 5F3A-recruit ", database=url).participant == "P000002"

    for trace in ("my secret", "5f3a-recruit", visit.token, "P000002"):
        assert tables_holding(database, trace) == set()
        # The survey still has the database open, with its write-ahead log.
        for path in folder.glob("responses.db*"):
            assert trace.encode() not in path.read_bytes(), path
    assert tables_holding(database, "innocuous") == {"submissions"}
    with Records.open(folder, url) as records:
        assert records.withdrawals() == {gone.arm: 1}
    assert field.resume(visit.token) is None
    assert finished(field, "replacement").arm == gone.arm
    assert_counts_are_true(database)


def test_withdrawing_names_the_missing_copies_made_since_the_person_arrived(database, folder, url):
    field = field_of(database)
    finished(field)
    backup(folder, database=url).path.rename(folder.parent / "early.db")
    finished(field)
    holding = backup(folder, database=url).path
    for simulated in (False, True):
        with Records.open(folder, url, simulated=simulated) as records:
            records.log_look("export", folder / f"export-{simulated}")
    done = withdraw(folder, "p000002", database=url)
    assert [(copy.kind, copy.path) for copy in done.erased_from] == [("backup", holding)]
    assert [(copy.kind, copy.path) for copy in done.missing] == [
        ("export", folder / "export-False")
    ]
    assert done.finished and not done.copies


def test_an_unknown_or_ambiguous_name_erases_nobody(database, folder, url):
    field = field_of(database)
    finished(field, "someone"), finished(field, "P000001")
    for name, cause in (
        ("P000001", "also the recruiter id"),
        ("%", "No participant"),
        ("", "No participant"),
    ):
        with pytest.raises(UserError, match=cause):
            withdraw(folder, name, database=url)
    with Records.open(folder, url) as records:
        assert len(records.participants()) == 2


def test_a_withdrawn_persons_link_stays_spent(database, folder, url):
    edit_study(folder, append='[recruiter]\nkind = "classroom"')
    field = field_of(database)
    (code,) = control.make_links(database, 1)
    finished(field, code)
    withdraw(folder, code, database=url)
    assert field.arrive(code) is Refusal.BAD_LINK


def test_a_reference_names_its_owner_and_a_slip_names_nobody(folder):
    with Database.open(folder, bulk=True) as database:
        field = field_of(database)
        given = [reference(field.arrive().token) for _ in range(30)]
        with database.connect() as connection:
            people = identities.everyone(connection)
    for at in range(len(given[11])):
        for letter in set(LETTERS.upper()) - {given[11][at]}:
            assert identities.named(people, given[11][:at] + letter + given[11][at + 1 :]) == []
    assert withdraw(folder, given[11].lower().replace("-", " ")).participant == "P000012"


@pytest.mark.parametrize("name", ["P000002", "goes", "reference"])
def test_an_interrupted_withdrawal_can_be_finished(folder, monkeypatch, name):
    with Database.open(folder) as database:
        field = field_of(database)
        finished(field)
        token = finished(field, "goes", answers={"comments": "my secret"}).token
        name = reference(token) if name == "reference" else name
        with Records.open(folder) as records:
            records.log_look("export", folder / "export")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("rightreason.db.withdrawal.scrub", Mock(side_effect=KeyboardInterrupt))
            withdraw(folder, name)
        assert "P000002 is unfinished" in status(folder).warnings[-1]
        assert [copy.kind for copy in withdraw(folder, name).missing] == ["export"]
        assert (status(folder).erasing, status(folder).withdrawn) == ((), 1)
        for path in folder.glob("responses.db*"):
            assert b"my secret" not in path.read_bytes()


def test_withdrawing_reaches_exactly_the_databases_that_hold_the_person(folder, tmp_path):
    with Database.open(folder) as database:
        field = field_of(database)
        finished(field)
        early = backup(folder).path
        finished(field, "dropped")
        replaced = restore(folder, early, overwrite=True).replaced
        finished(field, "later")
        # What killed commands leave: half a backup elsewhere, and a restore's working copy.
        with database.writing() as connection:
            events.record_copy(connection, "copying", tmp_path / "week2.bak")
    whole = database.file.read_bytes()
    half, working = tmp_path / ".partial-1.bak", folder / ".restoring-1" / "responses.db"
    half.write_bytes(bytes(100) + whole[100:])
    working.parent.mkdir()
    working.write_bytes(whole)
    assert {copy.path for copy in withdraw(folder, "later").erased_from} == {half, working}
    assert not half.exists() and not working.exists()

    done = withdraw(folder, "dropped")
    assert (done.erased_now, [copy.path for copy in done.erased_from]) == (False, [replaced])
    assert restore(folder, replaced, overwrite=True).participants == 1


def test_a_discarded_backup_is_not_listed(database, folder, url):
    finished(field_of(database))
    discard(folder, backup(folder, database=url).path, database=url)
    done = withdraw(folder, "P000001", database=url)
    assert done.copies == done.missing == ()
