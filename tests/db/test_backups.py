import threading

import pytest

from rightreason.db.backups import backup, restore
from rightreason.db.backups.kept_on_restore import Dropped
from rightreason.db.connection import engines
from rightreason.db.connection.database import Database
from rightreason.db.connection.errors import DamagedError
from rightreason.db.fieldwork import control
from rightreason.db.overview import status
from rightreason.db.reading.records import Records
from rightreason.db.withdrawal import withdraw
from rightreason.study.errors import UserError
from support.fieldwork import assert_counts_are_true, field_of, finished, randomised, walk
from support.studies import edit_study, own_videos_study


def contents(folder, url):
    with Records.open(folder, url) as records:
        return records.participants(), list(records.responses()), records.recruiter_ids()


def test_a_backup_taken_while_people_answer_is_whole(database, folder, url):
    field, stop = field_of(database), threading.Event()
    finished(field)

    def keep_answering():
        while not stop.wait(0.001):
            finished(field)

    thread = threading.Thread(target=keep_answering)
    thread.start()
    try:
        made = [backup(folder, database=url) for _ in range(3)]
    finally:
        stop.set()
        thread.join()
    assert len({each.path for each in made}) == 3
    for each in made:
        with Database.open(folder, f"sqlite:///{each.path}".replace("%", "%25")) as copy:
            assert_counts_are_true(copy)
            with copy.snapshot() as connection:
                people = Records(copy, connection, simulated=False).participants()
        assert sum(person.position for person in people) == each.submissions


def test_a_backup_moves_a_study_to_the_other_database(database, folder, url, postgres):
    field = field_of(database)
    finished(field, "first", answers={"comments": "naïve 🙂"})
    halfway = randomised(field, "second")
    with database.writing() as connection:
        connection.exec_driver_sql("CREATE TABLE my_own_notes AS SELECT id FROM participants")
    other = None if url else postgres.new_database()
    restore(folder, backup(folder, database=url).path, database=other)
    assert contents(folder, other) == contents(folder, url)
    with Database.open(folder, other) as moved:
        field = field_of(moved)
        assert walk(field, field.resume(halfway.token)).ending == "completed"
        assert field.arrive().participant == "P000003"


def test_nothing_is_overwritten_unasked(database, folder, url):
    field = field_of(database)
    finished(field)
    path, early = backup(folder, database=url).path, contents(folder, url)
    finished(field)
    late = contents(folder, url)
    with pytest.raises(UserError, match="never overwrites"):
        backup(folder, path, database=url)
    with pytest.raises(UserError, match="--overwrite"):
        restore(folder, path, database=url)
    assert contents(folder, url) == late

    replaced = restore(folder, path, database=url, overwrite=True).replaced
    assert contents(folder, url) == early
    assert field.arrive().participant == "P000003"
    restore(folder, replaced, database=url, overwrite=True)
    assert contents(folder, url) == late


def test_a_restore_undoes_no_withdrawal_and_hides_no_look(database, folder, url):
    field = field_of(database)
    finished(field, "stays"), finished(field, "goes")
    path = backup(folder, database=url).path
    made_by_hand = path.read_bytes()
    withdraw(folder, "goes", database=url)
    path.write_bytes(made_by_hand)
    control.unblind(database)
    assert restore(folder, path, database=url, overwrite=True).erased_again == 1
    with Records.open(folder, url) as records:
        assert records.recruiter_ids() == {"P000001": "stays"}
        assert records.withdrawals().total() == 1
        assert [look.details["by"] for look in records.looks()] == ["unblind"]
    assert_counts_are_true(database)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-8192] + bytes(8192),
        lambda _: b"x" * 999,
    ],
    ids=["truncated", "zeroed", "not a database"],
)
def test_a_damaged_backup_is_refused_and_a_damaged_database_replaced(folder, damage):
    with Database.open(folder) as database:
        finished(field_of(database))
    good, before = backup(folder).path, contents(folder, None)
    bad = folder / "bad.db"
    bad.write_bytes(damage(good.read_bytes()))
    with pytest.raises(UserError, match="damaged"):
        restore(folder, bad, overwrite=True)
    assert contents(folder, None) == before

    database.file.write_bytes(bad.read_bytes())
    with pytest.raises(UserError, match="damaged"):
        backup(folder)
    with pytest.raises(UserError, match="--overwrite"):
        restore(folder, good)
    assert restore(folder, good, overwrite=True).replaced.read_bytes() == bad.read_bytes()
    assert contents(folder, None) == before


def test_what_is_not_a_backup_is_named(folder):
    with pytest.raises(UserError, match="nothing to back up"):
        backup(folder)
    (folder / "responses.db").touch()
    (folder / "empty.db").touch()
    for name, cause in (
        ("gone.db", "no backup"),
        ("empty.db", "empty"),
        ("responses.db", "itself"),
    ):
        with pytest.raises(UserError, match=cause):
            restore(folder, folder / name)


def test_no_restore_under_a_running_survey(database, folder, url):
    finished(field_of(database))
    path = backup(folder, database=url).path
    with Database.open(folder, url, serving=True) as first:
        with Database.open(folder, url, serving=True):
            finished(field_of(first))
        before = contents(folder, url)
        with pytest.raises(UserError, match="survey is running"):
            restore(folder, path, database=url, overwrite=True)
        assert contents(folder, url) == before
    assert restore(folder, path, database=url, overwrite=True).participants == 1


def test_no_survey_starts_during_a_restore(database, folder, url, monkeypatch):
    monkeypatch.setattr(engines, "patience", lambda bulk: 1)
    with database.unserved(), pytest.raises(UserError, match=r"being restored|locked"):
        Database.open(folder, url, serving=True)


def test_a_restore_says_what_it_drops_and_keeps_links(database, folder, url):
    edit_study(folder, append='[recruiter]\nkind = "classroom"')
    field = field_of(database)
    (early,) = control.make_links(database, 1)
    halfway = randomised(field, early)
    path = backup(folder, database=url).path
    dropped, unused, withdrawn = control.make_links(database, 3)
    total = walk(field, halfway).total
    finished(field, dropped), finished(field, withdrawn)
    withdraw(folder, withdrawn, database=url)
    control.set_state(database, "paused")
    with pytest.raises(UserError, match="arrivals: 1, finishers: 2"):
        restore(folder, path, database=url)
    done = restore(folder, path, database=url, overwrite=True)
    assert (done.dropped, done.links_kept) == (Dropped(1, 2, 2 * total - halfway.step), 3)
    used = {early: True, dropped: False, unused: False, withdrawn: True}
    assert control.all_links(database) == used
    assert field.arrive(unused) == "paused"


@pytest.mark.parametrize("title", ["Which driver is safer?", "Another study"])
def test_another_studys_backup_is_refused(folder, tmp_path, title):
    other = own_videos_study(
        tmp_path / "other", replace={'Which driver is safer?"\nseed': f'{title}"\nseed'}
    )
    with Database.open(other) as database:
        finished(field_of(database))
    path = backup(other).path
    if title == "Another study":
        with pytest.raises(UserError, match=r"another study's.*titled 'Another study'"):
            restore(folder, path)
        assert not (folder / "responses.db").exists()
    with Database.open(folder) as database:
        finished(field_of(database), "ours")
    with pytest.raises(UserError, match="another study's"):
        restore(folder, path, overwrite=True)
    assert contents(folder, None)[2] == {"P000001": "ours"}
    restore(folder, path, overwrite=True, force=True)
    assert contents(folder, None) == contents(other, None)


@pytest.mark.parametrize("witness", ["withdrawn.txt", "a later backup"])
def test_a_lost_database_brings_back_nobody_who_withdrew(folder, witness, caplog):
    with Database.open(folder) as database:
        field = field_of(database)
        finished(field, "stays"), finished(field, "goes")
        path = backup(folder).path
        finished(field, "later")
    made_by_hand = path.read_bytes()
    withdraw(folder, "goes")
    path.write_bytes(made_by_hand)
    if witness == "a later backup":
        backup(folder)
        (folder / "withdrawn.txt").unlink()
    database.file.unlink()
    assert restore(folder, path).erased_again == 1
    assert contents(folder, None)[2] == {"P000001": "stays"}
    assert "who has withdrawn" in caplog.text


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE submissions SET answers = '{\"cut' WHERE step = 3",
        "UPDATE submissions SET meanings = '[3]' WHERE step = 3",
        "UPDATE submissions SET page = 'null' WHERE step = 3",
        "UPDATE submissions SET answers = CAST(x'7bff' AS TEXT) WHERE step = 3",
        "UPDATE submissions SET seconds = 'soon' WHERE step = 3",
        "UPDATE versions SET study = substr(study, 1, 99)",
    ],
)
def test_an_unreadable_row_is_never_called_verified(folder, damage):
    with Database.open(folder) as database:
        finished(field_of(database))
        good, before = backup(folder).path, contents(folder, None)
        with database.writing() as connection:
            connection.exec_driver_sql(damage)
    with pytest.raises(DamagedError, match="NOT sound"):
        backup(folder, folder / "bad.db")
    with pytest.raises(DamagedError, match="--force"):
        restore(folder, folder / "bad.db", overwrite=True)
    restore(folder, good, overwrite=True)
    assert contents(folder, None) == before


def test_a_look_at_a_backup_is_logged_and_leaves_it_as_it_is(folder):
    with Database.open(folder) as database:
        finished(field_of(database))
    path = backup(folder, folder.parent / "copy.db").path
    content, address = path.read_bytes(), f"sqlite:///{path}"

    def look_through_it():
        with Records.open(folder, address) as records:
            records.log_look("analyze")
            assert len(records.participants()) == 1

    look_through_it()
    assert status(folder, database=address).trouble is None
    assert path.read_bytes() == content
    with Records.open(folder) as records:
        assert len(records.looks()) == 1
    database.file.unlink()
    look_through_it()
    with Records.open(folder, address) as records:
        assert len(records.looks()) == 1
