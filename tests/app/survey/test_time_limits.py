"""What was answered in time is kept, whatever holds it up, and a doubt is marked."""

from contextlib import contextmanager

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rightreason
from rightreason.app.survey.exchange import Exchange
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork.timing import judge
from rightreason.db.reading.records import Records
from support.fieldwork import Clock, field_of, walk
from support.survey.timed import timed_study

LIMIT = 30
KEPT, RAN_OUT, FIRST_STAND = "completed in time have been saved", "ran out", "first answers were"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def field(tmp_path, clock):
    with Database.open(timed_study(tmp_path, LIMIT), bulk=True) as database:
        yield field_of(database, clock=clock)


@pytest.fixture
def trial(field):
    return walk(field, field.arrive(), lambda visit: visit.page.time_limit)


def send(field, visit, move=None, sure=None, *, action="submit", seconds=20, attempt=0):
    """`move` and `sure` are positions among the options."""
    chosen = zip(visit.page.asked, (move, sure), strict=False)
    fields = {asked.widget: [str(at)] for asked, at in chosen if at is not None}
    message = {"token": visit.token, "step": visit.step, "action": action, "attempt": attempt}
    telemetry = {"seconds": seconds, "coverage": 1}
    return Exchange(field).reply(message | {"fields": fields, "telemetry": telemetry})


def run_out(field, visit, move=None, sure=None, seconds=LIMIT):
    return send(field, visit, move, sure, action="time_up", seconds=seconds)


def stored(field, visit):
    """The values of this page, whether it timed out, and whether its timing is in doubt."""
    with Records.open(field.database.folder) as records:
        rows = [row for row in records.responses() if row.step == visit.step]
    return [row.value for row in rows], rows[0].timed_out, rows[0].timing_unconfirmed


def told(reply):
    return {words for words in (KEPT, RAN_OUT, FIRST_STAND) if words in reply["html"]}


@given(by_server=st.floats(0, 1e6), by_browser=st.floats(0, 1e6), time_up=st.booleans())
def test_only_what_both_clocks_call_late_is_dropped(by_server, by_browser, time_up):
    timing = judge(LIMIT, by_server, by_browser, time_up)
    if time_up or min(by_server, by_browser) <= LIMIT:
        assert not timing.late
    assert timing.late or timing.unconfirmed == (by_server > LIMIT + 2)


def test_the_wait_for_the_lock_is_nobodys_time(field, clock, trial, monkeypatch):
    saving = field.database.saving

    @contextmanager
    def slowly():
        clock.now += 60
        with saving() as connection:
            yield connection

    monkeypatch.setattr(field.database, "saving", slowly)
    clock.now += 20
    assert send(field, trial, 0, 0)["seconds_left"] == LIMIT
    assert stored(field, trial) == (["Qh5", "Yes"], False, False)


def test_a_page_that_was_held_up_is_kept_and_its_mark_is_exported(field, clock, trial, tmp_path):
    clock.now += 300
    assert told(send(field, trial, 0, 0)) == set()
    walk(field, field.resume(trial.token))
    rightreason.export(tmp_path, tmp_path / "out")
    for name, marks in (("trials", [True, False]), ("answers", [True, True, False, False])):
        table = pd.read_csv(tmp_path / "out" / "data" / f"study-{name}_data.csv")
        assert table["timing_unconfirmed"].tolist() == marks
        assert set(table["status"]) == {"answered"}
    codebook = pd.read_csv(tmp_path / "out" / "codebook.csv").query(
        "column == 'timing_unconfirmed'"
    )
    assert "only the browser says" in codebook.to_csv()


@pytest.mark.parametrize(("away", "doubt"), [(LIMIT, False), (3600, True)])
def test_a_half_answered_page_outlasts_a_locked_phone(field, clock, trial, away, doubt):
    clock.now += away
    assert told(run_out(field, trial, 0, seconds=away)) == {RAN_OUT, KEPT}
    assert stored(field, trial) == (["Qh5", None], True, doubt)


def test_nobody_is_told_that_answers_were_kept_when_there_are_none(field, clock, trial):
    clock.now += 300
    for _ in ("one tab", "another"):
        assert told(run_out(field, trial)) == {RAN_OUT}
    assert told(send(field, trial, 0, 0, seconds=200)) == {RAN_OUT}
    assert stored(field, trial) == ([None, None], True, False)


def test_answers_fill_the_empty_page_of_an_idle_tab(field, clock, trial):
    clock.now += LIMIT
    run_out(field, trial)
    reply = send(field, trial, 0, 1)
    assert (reply["status"], told(reply)) == ("stored", {KEPT})
    assert told(Exchange(field).reply({"token": trial.token, "action": "show"})) == {KEPT}
    assert run_out(field, trial)["status"] == send(field, trial, 1, 0)["status"] == "stale"
    assert stored(field, trial) == (["Qh5", "No"], False, True)
    with Records.open(field.database.folder) as records:
        (person,) = records.participants()
    assert (person.right_judgements, person.timeouts, person.median_trial_seconds) == (1, 0, 20)


def test_an_idle_tab_that_comes_later_takes_nothing_away(field, clock, trial):
    clock.now += LIMIT
    run_out(field, trial, 0)
    assert told(run_out(field, trial)) == {RAN_OUT, KEPT}
    assert stored(field, trial) == (["Qh5", None], True, False)


def test_filling_in_changes_no_stored_answer_and_says_so(field, clock, trial):
    clock.now += LIMIT
    run_out(field, trial, 1)
    assert FIRST_STAND in told(send(field, trial, 0, 0))
    assert stored(field, trial) == (["Nf3", "Yes"], True, True)


@pytest.mark.parametrize(("moved_on", "next_page"), [(False, "unsure"), (True, "last")])
def test_later_pages_follow_what_was_known_when_they_began(
    field, clock, trial, moved_on, next_page
):
    send(field, trial, 0, 0)
    second = field.resume(trial.token)
    clock.now += LIMIT
    run_out(field, second)
    steps = [lambda: send(field, second, 0, 1), lambda: send(field, field.resume(trial.token))]
    for step in reversed(steps) if moved_on else steps:
        assert step()["status"] == "stored"
    assert stored(field, second) == (["Qh5", "No"], False, True)
    assert field.resume(trial.token).page.name == next_page


def test_a_page_whose_reply_was_lost_still_gets_its_whole_time(field, clock, trial):
    send(field, trial, 0, 0)
    clock.now += 100
    assert send(field, trial, 0, 0, attempt=4)["seconds_left"] == LIMIT
    assert send(field, trial, 0, 0)["seconds_left"] == 0


def test_a_device_whose_clock_jumps_is_given_its_time_back(field, clock, trial):
    clock.now += 10
    assert run_out(field, trial, 0, 0)["seconds_left"] == LIMIT - 10
    assert field.resume(trial.token).step == trial.step
