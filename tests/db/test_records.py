import time

import pytest

from rightreason.db.connection.database import Database
from rightreason.db.fieldwork import control
from rightreason.db.overview import status
from rightreason.db.reading.records import Records
from rightreason.study.plan.answers import decode
from rightreason.study.spec.fielding import Exclusions
from support.fieldwork import Clock, field_of, finished, good_answers, randomised, walk
from support.survey.crowds import multiply


def test_rows_say_what_was_shown_and_what_each_answer_meant(database, folder, url):
    field, expected = field_of(database), []
    for accuracy in (0, 1):
        visit = field.arrive()
        while page := visit.page:
            answers = good_answers(page, accuracy)
            roles = [shown.role for shown in page.shown] + [None, None]
            facts = (visit.participant, page.id, page.block, page.trial, page.view, page.levels)
            expected += [
                (*facts, page.practice, *roles[:2], m.name, m.about, m.answer, m.value, m.correct)
                for m in decode(page, answers)
            ]
            visit = field.submit(visit.token, visit.step, answers).visit
    names = "participant page block trial view levels practice left right name about answer value"
    with Records.open(folder, url) as records:
        rows = [
            tuple(getattr(r, n) for n in (*names.split(), "correct")) for r in records.responses()
        ]
        assert rows == expected
        # The practice trial does not count.
        assert [person.right_judgements for person in records.participants()] == [0, 2]


def test_each_exclusion_rule_flags_only_past_its_edge_and_deletes_nobody(controlled, url):
    clock = Clock()
    with Database.open(controlled, url) as database:
        field = field_of(database, clock=clock)
        visit = randomised(field)
        clock.pass_minutes(40)
        measured = {"seconds": 4, "coverage": 0.5, "stalls": 1, "hidden_seconds": 2}
        pages = walk(field, visit, answers={"attention-1": 5}, telemetry=measured).step - visit.step
    edges = {
        "max_failed_attention": (1, 0),
        "max_hidden_seconds": (2 * pages, 2 * pages - 1),
        "max_stalls": (pages, pages - 1),
        "min_seconds": (2400, 2401),
        "min_trial_seconds": (4, 4.1),
        "min_coverage": (0.5, 0.51),
        "late": (False, True),
    }
    with Records.open(controlled, url) as records:
        for rule, (allowed, broken) in edges.items():
            assert [p.flags for p in records.participants(Exclusions(**{rule: allowed}))] == [()]
            assert [p.flags for p in records.participants(Exclusions(**{rule: broken}))] == [
                (rule,)
            ]


def test_an_idle_person_reads_as_expired_before_anyone_needs_the_place(database, folder, url):
    randomised(field_of(database, clock=lambda: time.time() - 3600))
    assert status(folder, database=url).statuses == {"expired": 1}


def test_a_reader_sees_one_moment(database, folder, url):
    field = field_of(database)
    finished(field)
    with Records.open(folder, url) as records:
        finished(field)
        assert len(records.participants()) == 1
        assert {row.participant for row in records.responses()} == {"P000001"}


def test_looks_count_until_the_study_closes(database, folder, url):
    def look(kind):
        with Records.open(folder, url) as records:
            records.log_look(kind)

    finished(field_of(database))
    look("analyze")
    control.set_state(database, "paused")
    control.unblind(database)
    control.set_state(database, "closed")
    look("export")
    control.set_state(database, "open")
    with Records.open(folder, url) as records:
        looks = [(each.details["by"], each.details["completed"]) for each in records.looks()]
    assert looks == [("analyze", 1), ("unblind", 1), ("reopen", 1)]


def test_a_participants_work_in_the_database_does_not_grow_with_the_study(folder):
    """SQLite counts its own instructions, which no other load on the machine can change."""

    def instructions():
        count = 0

        def tick():
            nonlocal count
            count += 1

        with Database.open(folder) as database:
            field = field_of(database, target=10**6)
            with database.connect() as connection:
                connection.connection.set_progress_handler(tick, 1)
            field.resume(finished(field, f"id-{time.time()}").token)
        return count

    for _ in range(10):
        instructions()
    small = instructions()
    multiply(folder, 300)
    assert sum(status(folder).statuses.values()) == 3300
    assert small > 1000
    assert instructions() == pytest.approx(small, rel=0.05)
