"""Branching, feedback and time limits, from the form's fields to the stored rows."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rightreason.app.field.simulation import simulate
from rightreason.app.survey.exchange import Exchange
from rightreason.db.connection.database import Database
from rightreason.db.reading.records import Records
from rightreason.study.questions.multiple import Multiple
from support.fieldwork import Clock, assert_counts_are_true, field_of, walk
from support.studies import designs_study

OBJECTS = ["ball", "paddle", "bricks", "score"]


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def field(tmp_path, clock):
    with Database.open(designs_study(tmp_path), bulk=True) as database:
        yield field_of(database, clock=clock)


def until(block, kind="trial"):
    return lambda visit: (visit.page.block, visit.page.kind) == (block, kind)


def rows(field, visit, question=None):
    with Records.open(field.database.folder) as records:
        own = [row for row in records.responses() if row.participant == visit.participant]
    return [row for row in own if question in (None, row.question)]


def person(field, visit):
    with Records.open(field.database.folder) as records:
        return next(each for each in records.participants() if each.id == visit.participant)


def send(field, visit, fields=None, action="submit", attempt=0, **telemetry):
    """Fields go by their question's place on the page, from 1."""
    named = {f"{visit.page.id}-q{at}": values for at, values in (fields or {}).items()}
    message = {"token": visit.token, "step": visit.step, "action": action, "attempt": attempt}
    return Exchange(field).reply(
        message | {"fields": named, "telemetry": {"coverage": 1} | telemetry}
    )


def shown(field, visit):
    return Exchange(field).reply({"token": visit.token, "action": "show"})


def test_pages_and_questions_follow_the_arm_and_the_answers(field):
    statuses = {}
    for plays, hours in (("yes", 12), ("yes", 12), ("yes", 3), ("no", 3)):
        answers = {"plays": plays, "hours": hours, "comments": None, "games": "chess"}
        visit = walk(field, field.arrive(), answers=answers)
        assert visit.ending == "completed"
        status = {row.question: row.status for row in rows(field, visit)}
        assert status["helped"] == ("answered" if visit.arm == "told" else "not_asked")
        assert len(rows(field, visit, "move")) == 2
        statuses[plays, hours] = [status.get(name) for name in ("games", "hours", "comments")]
    assert statuses == {
        ("yes", 12): ["answered", "answered", "skipped"],
        ("yes", 3): ["answered", "answered", "not_asked"],
        ("no", 3): ["not_asked", None, "not_asked"],
    }
    assert rows(field, visit, "games")[0].value is None


def test_a_check_after_instructions_by_arm_offers_them_again_and_frees_the_place(field):
    for visit in [field.arrive(), field.arrive()]:
        visit = walk(field, visit, lambda visit: visit.page.kind == "comprehension")
        told = "Watch where the agent looks" in shown(field, visit)["html"]
        assert told == (visit.arm == "told")
        assert walk(field, visit).ending == "completed"
    assert walk(field, field.arrive(), answers={"task": "People"}).ending == "failed_check"
    assert_counts_are_true(field.database)


def test_a_pick_among_three_stores_the_role_its_position_and_the_players_use(field):
    for position in range(3):
        visit = walk(field, field.arrive(), until("lineup"))
        roles = tuple(each.role for each in visit.page.shown)
        use = {"seeks": 2, "solo_plays": [0, 1, 0], "dropped_frames": [0, 0, 4]}
        unusable = {"slider_moves": 9, "enlargements": [1]}
        assert send(field, visit, {1: [str(position)]}, **use, **unusable)["status"] == "stored"
        (row,) = rows(field, visit, "best")
        assert (row.roles, row.value, row.chosen_position) == (roles, roles[position], position + 1)
        assert (row.correct, row.left, row.use) == (roles[position] == "expert", None, use)


def test_nothing_of_the_feedback_is_sent_before_the_answer_is_stored(field):
    manifest = field.version.manifest
    secrets = [
        each.next_clip for t in manifest.trials.values() for each in t.stimuli if each.next_clip
    ]
    secrets += ["It served the ball", "expert", "The correct answer", "region"]
    visit = field.arrive()
    while visit.page:
        if visit.page.kind != "feedback":
            refused = send(field, visit) if visit.page.kind == "trial" else {}
            heard = str([shown(field, visit), refused])
            assert [secret for secret in secrets if secret in heard] == []
        visit = walk(field, visit, lambda now, then=visit: now.step > then.step)


def test_feedback_tells_each_score_and_the_answer_cannot_be_given_again(field):
    visit = walk(field, field.arrive(), until("predict"))
    move, (stimulus,) = visit.page.asked[0], field.version.manifest.trials[visit.page.trial].stimuli
    right = move.key or visit.page.key
    wrong = next(at for at, option in enumerate(move.options) if option.value != right)
    page = send(field, visit, {1: [str(wrong)], 2: ["0"]})["html"]
    assert re.findall(r"<strong>(.*?\.)</strong>", page) == ["Incorrect.", "Partly correct."]
    said = [html.unescape(label) for label in re.findall(r"<dd>(.*?)</dd>", page)]
    assert said == [move.options[wrong].value, right, "ball", "ball", "paddle"]
    assert stimulus.next_clip in page and shown(field, visit)["html"] == page
    assert send(field, visit, {1: [str(1 - wrong)], 2: ["0", "1"]})["status"] == "stale"
    assert [(row.score, row.correct) for row in rows(field, visit)[-2:]] == [
        (0, False),
        (0.5, False),
    ]
    assert (person(field, visit).right_judgements, person(field, visit).credit) == (1, 1.5)


@given(
    chosen=st.sets(st.sampled_from(OBJECTS), min_size=1),
    key=st.sets(st.sampled_from(OBJECTS), min_size=1, max_size=3),
)
def test_partial_credit_is_whole_only_for_the_key_and_nothing_for_everything(chosen, key):
    question = Multiple(id="q", kind="multiple", text="?", options=OBJECTS)
    credit = question.credit([*chosen], [*key])
    assert 0 <= credit <= 1 and (credit == 1) == (chosen == key)
    assert question.credit(OBJECTS, [*key]) == 0
    assert (
        question.credit([*chosen | key], [*key])
        >= credit
        >= question.credit([*chosen - key], [*key])
    )


@pytest.mark.parametrize(
    ("point", "correct"),
    [("0.6,0.2", True), ("0.8,0.3", True), ("0.2,0.6", False), ("1.2,0", None), ("nan,0", None)],
)
def test_a_click_is_scored_against_its_region(field, point, correct):
    visit = walk(field, field.arrive(), until("point"))
    reply = send(field, visit, {1: [point], 2: ["0"]})
    assert reply["status"] == ("invalid" if correct is None else "stored")
    assert [row.correct for row in rows(field, visit, "spot")] == [correct] * (correct is not None)


@pytest.mark.parametrize(
    ("elapsed", "message", "statuses"),
    [
        (599, {"seconds": 598}, ["answered", "answered"]),
        (
            600,
            {"seconds": 600, "action": "time_up", "fields": {2: ["3"]}},
            ["timed_out", "answered"],
        ),
        (600, {"seconds": 600, "action": "time_up", "coverage": 0}, ["timed_out", "timed_out"]),
        (10, {"seconds": 600, "action": "time_up", "fields": {}}, []),
        (10, {"seconds": 700}, ["answered", "answered"]),
        (700, {"seconds": 5}, ["answered", "answered"]),
        (700, {"seconds": 598, "attempt": 3}, ["answered", "answered"]),
        (700, {"seconds": 650, "attempt": 3}, ["timed_out", "timed_out"]),
    ],
    ids=[
        "in time",
        "half done",
        "unseen",
        "too early",
        "fast clock",
        "stalled",
        "outage",
        "late in an outage",
    ],
)
def test_the_server_keeps_the_time(field, clock, elapsed, message, statuses):
    visit = walk(field, field.arrive(), until("point"))
    clock.now += elapsed
    assert shown(field, visit)["seconds_left"] == max(600 - elapsed, 0)
    reply = send(field, visit, **{"fields": {1: ["0.6,0.2"], 2: ["3"]}} | message)
    stored = [row for row in rows(field, visit) if row.block == "point"]
    timed_out = "timed_out" in statuses
    assert [row.status for row in stored] == statuses
    assert [row.correct for row in stored[:1]] == [not timed_out] * bool(statuses)
    assert ("ran out" in reply.get("html", "")) == timed_out == person(field, visit).timeouts


def test_a_question_about_each_stimulus_has_a_key_for_each_role(tmp_path):
    changes = {
        '["best", "why"]': '["best", "spot"]',
        'key = "expert"': 'key = "expert"\nkeys.spot.novice = {x=0, y=0, width=1, height=0.5}',
        'text = "Where does the agent look?"': 'text = "Where does {stimulus} look?"\neach = true',
    }
    with Database.open(designs_study(tmp_path, changes), bulk=True) as database:
        field = field_of(database)
        points = {name: {"x": 0.6, "y": 0.2} for name in ("spot", "spot.a", "spot.b", "spot.c")}
        visit = walk(field, field.arrive(), answers=points)
        marks = {row.about: row.correct for row in rows(field, visit, "spot")}
    assert marks == {"novice": True, "expert": None, "random": None, "stimulus": True}


def test_after_a_time_out_the_next_clock_waits_and_no_key_is_told(tmp_path, clock):
    folder = designs_study(tmp_path, {"draw = 2\nfeedback = true": "time_limit = 20"})
    with Database.open(folder, bulk=True) as database:
        field = field_of(database, clock=clock)
        visit = walk(field, field.arrive(), until("predict"))
        clock.now += 20
        page = send(field, visit, action="time_up")["html"]
        assert "ran out" in page and "verdict" not in page and "data-clip" not in page
        clock.now += 500
        assert send(field, field.resume(visit.token))["seconds_left"] == 20


def test_a_second_tab_on_the_last_page_is_told_that_its_answers_were_not_kept(field):
    last = walk(field, field.arrive(), lambda visit: visit.page.name == "opinion")
    walk(field, last)
    assert "The first answers were kept" in send(field, last)["html"]
    assert "The first answers were kept" not in shown(field, last)["html"]


def test_a_doubtful_number_is_asked_again(field):
    visit = walk(field, field.arrive(), lambda v: v.page.name == "habits", {"plays": "yes"})
    (problem,) = send(field, visit, {1: ["1.500"]})["problems"].values()
    assert "1.5 or 1500" in problem


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_simulated_people_meet_every_addition(tmp_path, request, kind):
    url = request.getfixturevalue("postgres").new_database() if kind == "postgresql" else None
    assert simulate(designs_study(tmp_path), 96, seed=2, database=url).completed == 96
    with Records.open(tmp_path, url, simulated=True) as records:
        stored, people = list(records.responses()), records.participants()
    assert sum(each.timeouts for each in people) == sum(
        row.timed_out for row in stored if row.question == "spot"
    )
    assert {row.status for row in stored if row.question == "comments"} == {"answered", "not_asked"}
    assert {row.status for row in stored} >= {"answered", "not_asked", "timed_out"}
    assert {row.score for row in stored if row.question == "objects"} == {0, 0.5, 1}
    assert {row.correct for row in stored if row.question == "spot"} == {True, False}
    assert {name for row in stored for name in row.use} >= {"seeks", "slider_moves", "solo_plays"}
