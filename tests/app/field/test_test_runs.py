"""The researcher's own run through the live survey."""

import asyncio
from urllib.parse import urlsplit

import pytest

from rightreason.app.field.steering import set_state
from rightreason.app.prolific.settings import check_address
from rightreason.app.survey.test_runs import LiveExchange, link_for_test_run
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork.visits import Refusal
from rightreason.db.overview import status
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from support.fieldwork import field_of
from support.servers import Server
from support.studies import own_videos_study, replication_study
from support.survey.client import Client, passing_labels

SECRET = '[recruiter]\nsecret = "s3"'
PROLIFIC = f'{SECRET}\nkind = "prolific"\ncodes = {{ completed = "C1FINISH" }}'


def query_of(folder):
    name, _, key = urlsplit(link_for_test_run(load_study(folder), "/")).query.partition("=")
    return {name: key}


def test_it_is_marked_on_every_page_and_leaves_no_trace_in_the_study(tmp_path):
    recruiter = {'kind = "none"': 'kind = "prolific"\ncodes = { completed = "C1FINISH" }'}
    folder = replication_study(tmp_path / "it's 50% a?b", replace=recruiter)
    study = load_study(folder)
    set_state(folder, "closed")
    with Server(folder) as server:
        query = link_for_test_run(study, "")
        for arm in range(2):
            tester = Client(server.url, query, passing_labels(study), seed=arm)
            pages = []
            asyncio.run(walk(tester, pages))
            assert len(pages) > 5 and all("Test run" in page for page in pages)
            assert "TEST-RUN" in pages[-1] and "C1FINISH" not in "".join(pages)
            assert 'name="skip"' not in "".join(pages)
    for simulated in (False, True):
        counts = status(folder, simulated=simulated)
        assert (counts.statuses, counts.withdrawn, counts.editions) == ({}, 0, ())
    assert (folder / "test-runs.sqlite").exists()


async def walk(tester, pages):
    await tester.start()
    pages.append(tester.view["html"])
    while not tester.finished:
        await tester.advance(1)
        pages.append(tester.view["html"])
    await tester.close()


@pytest.fixture
def exchange_of(tmp_path):
    with Database.open(tmp_path) as database:
        made = []

        def make(append):
            own_videos_study(tmp_path, append=append)
            made.append(LiveExchange(field_of(database)))
            return made[0]

        yield make
        made[0].close()


def test_a_wrong_key_or_a_recruiters_id_starts_nothing(exchange_of, tmp_path):
    exchange = exchange_of(PROLIFIC)
    right = query_of(tmp_path)
    wrong = [{"test_run": key} for key in ("", "1", "é", right["test_run"][:-1])]
    for query in (*wrong, *(each | {"PROLIFIC_PID": "ann"} for each in (right, *wrong))):
        assert exchange.enter(query, "", True) is Refusal.BAD_LINK
    assert exchange.reply({"token": "test." + "a" * 43, "action": "show"})["status"] == "unknown"
    assert not status(tmp_path).statuses and not (tmp_path / "test-runs.sqlite").exists()
    with pytest.raises(UserError, match="test run"):
        check_address(link_for_test_run(load_study(tmp_path), "https://study.example.org/"))


def test_a_study_without_a_secret_has_none(exchange_of, tmp_path):
    assert exchange_of("").enter({"test_run": ""}, "", True) is Refusal.BAD_LINK
    assert link_for_test_run(load_study(tmp_path), "/") is None


def test_a_shared_browser_mixes_nobody_up(exchange_of, tmp_path):
    exchange, link = exchange_of(SECRET), query_of(tmp_path)
    tester = exchange.enter(link, "", False)
    assert exchange.enter(link, tester.token, False).token == tester.token
    person = exchange.enter({}, tester.token, True)
    assert exchange.enter(link, person.token, True).token not in (person.token, tester.token)

    def shown(token):
        return exchange.reply({"token": token, "action": "show"})

    assert "Test run" in shown(tester.token)["html"]
    assert "Test run" not in shown(person.token)["html"]
    assert shown(f"test.{person.token}")["status"] == "unknown"
    assert status(tmp_path).statuses == {"active": 1}
