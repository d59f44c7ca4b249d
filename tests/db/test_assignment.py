from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rightreason.app.field.simulation import simulate
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork.preview import preview
from rightreason.db.fieldwork.visits import Refusal
from rightreason.db.overview import status
from rightreason.db.reading.records import Records
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest
from rightreason.study.plan.assignment import cell_of, cells
from support.fieldwork import Clock, assert_counts_are_true, field_of, finished, randomised, walk
from support.studies import controlled_study


def test_dropouts_leave_no_arm_short(controlled):
    simulate(controlled, 150, seed=3, dropout=0.3)
    arms = status(controlled, simulated=True).arms.values()
    completed = [arm["completed"] for arm in arms]
    assert sum(arm["started"] for arm in arms) == 150
    assert 85 < sum(completed) < 125
    assert max(completed) - min(completed) <= 1


def test_arm_side_and_order_are_balanced_jointly_despite_dropouts(database, folder, url):
    clock = Clock()
    field = field_of(database, clock=clock, target=16)
    arrivals = 0
    while not isinstance(visit := field.arrive(), Refusal):
        arrivals += 1
        walk(field, visit, until=lambda visit, leaves=arrivals % 3 == 0: leaves and visit.arm)
        clock.pass_minutes(31)
    with Records.open(folder, url) as records:
        done = {p.id: p for p in records.participants() if p.status == "completed"}
        rows = [row for row in records.responses() if row.participant in done]
    joint = Counter((p.arm, cell_of(field.study, p.place)[1]) for p in done.values())
    assert len(joint) == 2 * len(cells(field.study)) == 8
    assert set(joint.values()) == {2}
    # And in what people were really shown.
    seen = Counter(
        (done[row.participant].arm, row.trial, row.position, row.left)
        for row in rows
        if row.question == "safer"
    )
    assert len(seen) == 16
    assert set(seen.values()) == {2}


def test_the_researchers_own_runs_take_no_place(database, folder, url):
    simulate(folder, 5, database=url)
    with preview(load_study(folder), load_manifest(folder)) as trial_run:
        assert [walk(trial_run, trial_run.start("marked")).arm for _ in range(3)] == ["marked"] * 3
        with pytest.raises(UserError, match="Did you mean 'marked'"):
            trial_run.start("markd")
    assert status(folder, database=url).statuses == {}
    field = field_of(database, target=2)
    assert {finished(field).arm for _ in range(2)} == {"marked", "unmarked"}
    assert field.arrive() is Refusal.FULL
    with Records.open(folder, url) as records:
        assert [(p.id, p.place) for p in records.participants()] == [("P000001", 0), ("P000002", 0)]
        assert {row.participant for row in records.responses()} == {"P000001", "P000002"}


def test_the_seed_decides_the_assignment_on_either_database(controlled, tmp_path, postgres):
    def arms(folder, url=None):
        with Database.open(folder, url) as database:
            field = field_of(database)
            return [randomised(field).arm for _ in range(12)]

    first = arms(controlled)
    assert first == arms(controlled, postgres.new_database())
    assert first != arms(controlled_study(tmp_path / "other", replace={"seed = 1 ": "seed = 2 "}))


def test_two_servers_under_a_rush_fill_the_arms_exactly(database, folder, url):
    def take_part(field):
        visit = field.arrive()
        return None if isinstance(visit, Refusal) else walk(field, visit).arm

    with Database.open(folder, url, bulk=True) as one, Database.open(folder, url, bulk=True) as two:
        fields = [field_of(one, target=20), field_of(two, target=20)]
        with ThreadPoolExecutor(8) as pool:
            arms = Counter(pool.map(take_part, fields * 15))
    assert arms == {"marked": 10, "unmarked": 10, None: 10}
    assert_counts_are_true(database)


@pytest.fixture(scope="module")
def three_arms(tmp_path_factory):
    folder = controlled_study(tmp_path_factory.mktemp("three-arms"))
    return load_study(folder), load_manifest(folder)


@settings(max_examples=25)
@given(st.lists(st.none() | st.integers(0, 99), min_size=10, max_size=40))
def test_each_arrival_joins_an_emptiest_arm_in_any_order(three_arms, moves):
    """None is an arrival, and a number says who drops out."""
    with preview(*three_arms) as field:
        present = []
        for move in moves:
            if move is None:
                filled = [sum(v.arm == arm for v in present) for arm in field.study.arm_names]
                present.append(randomised(field))
                assert filled[field.study.arm_names.index(present[-1].arm)] == min(filled)
            elif present:
                field.abandon(present.pop(move % len(present)).token)
        assert_counts_are_true(field.database)
