"""A study that was deployed without --ssh, and what may be given to ssh."""

import shlex
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rightreason
from rightreason.db.connection.database import Database
from rightreason.db.home.ssh import check_destination
from rightreason.db.reading.records import Records
from rightreason.study.errors import UserError
from support.fieldwork import assert_counts_are_true, field_of, finished, randomised
from support.studies import own_videos_study


@pytest.fixture
def laptop(tmp_path):
    return own_videos_study(tmp_path / "laptop")


@pytest.fixture
def server(laptop, tmp_path):
    return rightreason.deploy(laptop, "study.example.org", tmp_path / "out").folder / "study"


def take_part(folder, *people, how=finished):
    with Database.open(folder) as database:
        for person in people:
            how(field_of(database, clock=time.time), person)


def bring_home(laptop, server):
    rightreason.backup(server, file := laptop.parent / f"answers-{time.time_ns()}.db")
    return rightreason.restore(laptop, file, overwrite=True)


@pytest.mark.parametrize(
    "typed", ["root@study.example.org", "lab", "ssh://me@10.0.0.1:2222", "a.b@uni.edu@[::1]"]
)
def test_a_destination_is_taken_as_ssh_takes_it(typed):
    assert check_destination(typed) == typed


@pytest.mark.parametrize(
    "typed", ["", "-v", "-oPort=1", "me@-v", "ssh://-v", "me@a b", "me@a\n", "me@$(id)", "a;b"]
)
def test_a_destination_that_could_be_an_option_or_a_command_is_refused(typed):
    with pytest.raises(UserError, match="is not a destination"):
        check_destination(typed)


@given(st.text("ab-@:/ $'\n[]"))
def test_what_is_let_through_is_one_word_and_no_part_of_it_an_option(typed):
    try:
        check_destination(typed)
    except UserError:
        return
    assert shlex.split(typed) == [typed] and "$" not in typed
    assert not any(part.startswith("-") for part in typed.removeprefix("ssh://").split("@"))


def test_deploy_needs_one_way_to_the_server(laptop, tmp_path):
    for how in ({}, {"ssh": "root@localhost", "out": tmp_path / "out"}):
        with pytest.raises(UserError, match="either --ssh"):
            rightreason.deploy(laptop, "localhost", **how)


def test_a_change_is_refused_with_the_command_for_the_server(laptop, server):
    for state, command in (("closed", "close"), ("paused", "pause"), ("open", "reopen")):
        with pytest.raises(UserError, match=f"On the server, run: rightreason {command} study"):
            rightreason.set_state(laptop, state)
    for function in (rightreason.unblind, rightreason.status):
        with pytest.raises(UserError, match=f"rightreason {function.__name__} study"):
            function(laptop)
    assert not (laptop / "responses.db").exists()
    rightreason.rehome(laptop, server_is_gone=True)
    rightreason.set_state(laptop, "closed")
    assert rightreason.status(laptop).state == "closed"


def test_a_copy_gives_its_age_and_no_state_and_keeps_the_simulated_people(laptop, server):
    rightreason.simulate(laptop, 4)
    take_part(server, "ann", "ben")
    assert bring_home(laptop, server).participants == 2
    now = rightreason.status(laptop)
    assert (now.state, now.statuses) == ("unknown", {"completed": 2})
    assert "0 h 0 min old" in now.warnings[0]
    assert sum(rightreason.status(laptop, simulated=True).statuses.values()) == 4
    with Database.open(laptop) as database:
        assert_counts_are_true(database)


def test_a_pilot_is_set_aside_with_its_looks(laptop, tmp_path):
    take_part(laptop, "pilot")
    rightreason.export(laptop, tmp_path / "export", recruiter_ids=True)
    server = rightreason.deploy(laptop, "localhost", tmp_path / "out").folder / "study"
    take_part(server, "ann")
    rightreason.backup(server, tmp_path / "answers.db")
    done = rightreason.restore(laptop, tmp_path / "answers.db", overwrite=True, force=True)
    assert done.dropped.finishers == 1 and b"pilot" in done.replaced.read_bytes()
    with Records.open(laptop) as records:
        assert records.log("look") == []
    rightreason.withdraw(laptop, "pilot")
    assert "pilot" not in (tmp_path / "export/recruiter-ids.csv").read_text(encoding="utf-8")


def test_nobody_is_paid_from_a_copy_that_may_lack_a_finisher(laptop, server, tmp_path, monkeypatch):
    take_part(server, "ann")
    take_part(server, "ben", how=randomised)
    rightreason.set_state(server, "closed")
    bring_home(laptop, server)
    with monkeypatch.context() as later, pytest.raises(UserError, match="needs the latest"):
        later.setattr(time, "time", lambda now=time.time: now() + 86_400)
        rightreason.payments(laptop, tmp_path / "pay")
    take_part(server, "ben")
    bring_home(laptop, server)
    assert {line.decision for line in rightreason.payments(laptop, tmp_path / "pay").lines} == {
        "approve"
    }


def test_a_withdrawal_stays_unfinished_until_the_servers_copy_shows_it(laptop, server, tmp_path):
    take_part(server, "ann-withdraws", "ben")
    bring_home(laptop, server)
    done = rightreason.withdraw(laptop, "ann-withdraws")
    assert done.left_on_server and not done.finished
    assert bring_home(laptop, server).erased_again == 1
    assert rightreason.status(laptop).erasing == ("P000001",)

    reference = done.copies[0].reason.partition("withdraw study ")[2].partition(",")[0]
    rightreason.withdraw(server, reference)
    bring_home(laptop, server)
    assert rightreason.status(laptop).erasing == ()
    files = filter(lambda path: path.is_file(), tmp_path.rglob("*"))
    assert not [path for path in files if b"ann-withdraws" in path.read_bytes()]


def test_a_damaged_copy_is_kept_and_renewed(laptop, server):
    take_part(server, "ann")
    (laptop / "responses.db").write_bytes(b"damaged" * 1000)
    done = bring_home(laptop, server)
    assert done.participants == 1 and done.replaced.read_bytes().startswith(b"damaged")


def test_a_damaged_record_is_never_taken_for_none(laptop, server):
    (laptop / "home.json").write_text("{")
    with pytest.raises(UserError, match="says where the study lives"):
        rightreason.set_state(laptop, "closed")
