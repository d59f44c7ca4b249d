import base64
import re

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from rightreason.app.field.payments import payments
from rightreason.app.field.simulation import simulate
from rightreason.app.monitor import summaries
from rightreason.app.monitor.funnel import funnels
from rightreason.app.monitor.server import monitor
from rightreason.db.connection.database import Database
from rightreason.db.reading.records import Records
from rightreason.study.errors import UserError
from support.fieldwork import Clock, field_of, finished, randomised, walk
from support.servers import Server, fetch
from support.studies import edit_study, own_videos_study
from support.survey.browser import browser, new_page  # noqa: F401

PASSWORD = "correct horse battery"
MARKUP = "<img src=x onerror=alert(1)> ![a](/leak.png) **bold** :red[x] $1$"
VARIED = """
[payment]
bonus_per_correct = 0.1

[[pages]]
id = "legend"
arms = ["marked"]
text = "Mind the box."

[[questions]]
id = "seen"
kind = "multiple"
role = "judgement"
text = "What was there?"
options = ["a", "b", "c", "d"]
"""


def signed_in(password):
    return {"Authorization": "Basic " + base64.b64encode(f"me:{password}".encode()).decode()}


def open_socket(server, headers):
    address = f"ws://127.0.0.1:{server.port}/_stcore/stream"
    with connect(address, additional_headers=headers, proxy=None, open_timeout=120):
        pass


@pytest.fixture
def folder(tmp_path):
    folder = own_videos_study(tmp_path, replace={'Which driver is safer?"\nseed': '<i>*A*"\nseed'})
    with Database.open(folder) as database:
        field = field_of(database)
        finished(field, answers={"comments": MARKUP})
        finished(field, accuracy=0)
        finished(field, answers={"consent": False})
        field.abandon(randomised(field).token)
        visit = walk(field, field.arrive(), until=lambda visit: visit.page.block == "main")
        field.playback_error(visit.token, visit.page.shown[0].clip, MARKUP)
    return folder


def test_the_funnel_counts_who_reached_each_stage_and_who_stopped(folder):
    with Records.open(folder) as records:
        (stages,) = funnels(records.versions()[0], records.participants()).values()
    assert [(stage.name, stage.reached, stage.stopped) for stage in stages] == [
        ("Consent", 5, 1),
        ("Device check", 4, 0),
        ("Block practice", 4, 1),
        ("Block main", 3, 0),
        ("About-you", 2, 0),
        ("Debrief", 2, 0),
    ]


def varied_study(folder):
    """One arm has a page more; a second question has keys and partial credit; trials are timed."""
    changes = {
        '["safer", "sure", "noticed"]': '["safer", "seen"]\ntime_limit = 60',
        'key = "careful"': 'key = "careful"\nkeys = { seen = ["a", "b"] }',
        'questions = ["years", "comments"]': 'questions = ["years", "comments", "sure"]',
        'role = "cues"\neach = true\ntext = "What does {stimulus} attend to?"': 'text = "What?"',
        '"trust", "opinions"': '"trust", "noticed", "opinions"',
    }
    return own_videos_study(folder, replace=changes, append=VARIED)


def test_arms_that_differ_and_answers_that_are_partly_right_or_late(tmp_path):
    folder = varied_study(tmp_path)
    with Database.open(folder) as database:
        clock = Clock()
        field = field_of(database, clock=clock)
        partly = finished(field, "partly", answers={"seen": ["a"]})
        visit = walk(field, field.arrive("slow"), until=lambda visit: visit.page.block == "main")
        clock.pass_minutes(10)
        walk(field, visit)
        for visit in (randomised(field), randomised(field)):
            field.abandon(visit.token)
    with Records.open(folder) as records:
        version, people = records.versions()[0], records.participants()
        shown = summaries.outcomes(version, people, records.responses())
    seen = {arm: tally for _, question, arm, _, tally in shown["accuracy"] if question == "seen"}
    assert seen.pop(partly.arm) == summaries.Tally(answers=2, right=0, credit=1, timed_out=0)
    assert [*seen.values()] == [summaries.Tally(answers=2, right=1, credit=1, timed_out=1)]
    assert dict(summaries.checks(people))["Ran out of time on a trial"] == 1
    assert {
        heading: (stages[0].name, stages[0].reached, stages[0].stopped)
        for heading, stages in funnels(version, people).items()
    } == {
        "Before joining an arm": ("Consent", 4, 0),
        "In unmarked": ("Block practice", 2, 1),
        "In marked": ("Legend", 2, 1),
    }
    bonuses = {line.recruiter_id: str(line.bonus) for line in payments(folder, tmp_path).lines}
    assert bonuses == {"partly": "0.30", "slow": "0.20"}


def test_a_researcher_watches_pauses_and_unblinds(folder, browser):  # noqa: F811
    simulate(folder, 7)
    with Server(folder, command="monitor") as server, Database.open(folder) as database:
        for headers in ({"Host": "study.example.org"}, {"X-Forwarded-For": "192.0.2.1"}):
            assert fetch(server.url, headers=headers).status == 403
        page, asked = new_page(browser), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(server.url)
        body = page.locator("body")

        def section(name):
            page.get_by_role("radiogroup").get_by_text(name, exact=True).click()

        expect(page.get_by_role("heading", level=1)).to_have_text("<i>*A*")
        expect(page.locator(".card").first).to_have_text("2completed")
        edit_study(folder, append="[fielding]\ntarget = 3")
        expect(body).to_contain_text("Monitor · full")
        page.get_by_role("button", name="Pause").click()
        expect(body).to_contain_text("Monitor · paused")
        assert field_of(database).arrive() == "paused"

        section("Checks")
        expect(page.locator("td.prose")).to_have_text(MARKUP)
        section("Clips")
        expect(page.locator("img[src*='/media/']")).to_be_visible()
        section("Explorer")
        expect(page.get_by_role("button", name="Explore")).to_be_visible()
        section("Outcomes")
        expect(body).to_contain_text("Outcomes are hidden")
        expect(body).not_to_contain_text("Accuracy")
        page.get_by_text("I understand").click()
        page.get_by_role("button", name="Unblind").click()
        expect(body).to_contain_text(re.compile(r"main\s*\w+\s*\w+\s*100%"))
        expect(page.locator("td.prose", has_text="onerror")).to_have_text(MARKUP)

        page.get_by_text("Simulated participants").click()
        expect(body).to_contain_text("No person gave these answers")
        expect(body).to_contain_text("From the 7 who finished")
        page.get_by_role("button", name="Close").click()
        page.get_by_role("button", name="Close the study").click()
        expect(body).to_contain_text("Monitor · closed")
        page.context.close()

    assert [url for url in asked if not url.startswith((server.url, "data:", "blob:"))] == []
    assert [url for url in asked if url.endswith(("/x", "leak.png"))] == []
    with Records.open(folder) as records:
        assert [look.details["by"] for look in records.looks()] == ["unblind"]


def test_the_password_guards_every_path_and_the_websocket(folder, browser, monkeypatch):  # noqa: F811
    monkeypatch.setenv("RIGHTREASON_PASSWORD", PASSWORD)
    monkeypatch.setattr("support.servers.answers", _refuses)
    with Server(folder, command="monitor") as server:
        for path in ("", "_stcore/metrics", "media/x.mp4"):
            assert fetch(server.url + path).status == 401
        for headers in ({}, signed_in("wrong"), {"Authorization": "Basic é"}):
            with pytest.raises(InvalidStatus):
                open_socket(server, headers)
        cookie = fetch(server.url, headers=signed_in(PASSWORD)).headers["set-cookie"]
        open_socket(server, {"Cookie": cookie.partition(";")[0]})

        page = new_page(browser, http_credentials={"username": "me", "password": PASSWORD})
        page.goto(server.url)
        expect(page.locator(".card").first).to_have_text("2completed")
        page.context.close()

        tries = [fetch(server.url, headers=signed_in("guess")).status for _ in range(11)]
        assert (tries[0], tries[-1]) == (401, 429)
        assert fetch(server.url, headers={"Cookie": cookie.partition(";")[0]}).status == 200


def _refuses(url):
    try:
        return fetch(url).status == 401
    except OSError:
        return False


@pytest.mark.parametrize(("password", "cause"), [("", "need a password"), ("short", "at least 12")])
def test_no_other_address_without_a_good_password(folder, monkeypatch, password, cause):
    monkeypatch.setenv("RIGHTREASON_PASSWORD", password)
    monkeypatch.setattr("rightreason.app.hosting.streamlit_server.listen", None)
    with pytest.raises(UserError, match=cause):
        monitor(folder, host="0.0.0.0")
