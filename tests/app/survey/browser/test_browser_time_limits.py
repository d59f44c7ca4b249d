"""Time limits in Chromium: stalls, idle tabs, the Back button, sleep and restarts."""

import time

import pytest
from playwright.sync_api import expect

from rightreason.db.fieldwork.timing import GRACE_SECONDS
from rightreason.db.reading.records import Records
from support.servers import Server
from support.survey.participant import send, step_of, take_until
from support.survey.relay import Relay
from support.survey.timed import timed_study

LIMIT = 8
# Asleep, the wall clock goes on, while performance.now() and all timers stand still.
SLEEP = """{
  const [awake, every] = [performance.now.bind(performance), setInterval];
  let [lost, since] = [0, null];
  performance.now = () => (since ?? awake()) - lost;
  window.setInterval = (act, ms) => every(() => since === null && act(), ms);
  window.fallAsleep = () => (since = awake());
  window.wakeUp = () => ([lost, since] = [lost + awake() - since, null]);
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(timed_study(tmp_path_factory.mktemp("timed"), LIMIT)) as server:
        yield server


def at_first_trial(page, url):
    page.goto(url)
    take_until(page, ".clock")


def wait_out_the_limit():
    time.sleep(LIMIT + GRACE_SECONDS + 0.5)


def first_trial(server):
    """The newest person's values, whether time ran out, and whether the timing is in doubt."""
    with Records.open(server.folder) as records:
        newest = records.participants()[-1].id
        rows = [row for row in records.responses() if (row.participant, row.step) == (newest, 1)]
    return [row.value for row in rows], rows[0].timed_out, rows[0].timing_unconfirmed


def test_an_answer_is_kept_when_a_live_socket_stalls_across_the_limit(server, page):
    with Relay(server.port) as relay:
        at_first_trial(page, relay.url)
        page.get_by_label("Qh5").check()
        page.get_by_label("Yes").check()
        with relay.stalled():
            page.get_by_role("button", name="Continue").click()
            time.sleep(LIMIT + 6)
            expect(page.get_by_role("timer")).to_have_text("0:00")
            expect(page.get_by_text("We cannot reach the server")).to_be_visible()
        expect(page.get_by_text("Round 2 of 2")).to_be_visible()
        assert relay.websockets == 1
    assert page.get_by_text("ran out").count() == 0
    assert first_trial(server) == (["Qh5", "Yes"], False, True)


def test_whoever_comes_back_after_an_idle_tab_timed_out_keeps_their_answer(server, page):
    page.goto(server.url)
    idle = page.context.new_page()
    idle.goto(server.url)
    step_of(idle)
    send(page)
    page.get_by_label("Qh5").check()
    page.goto(f"{server.url}health")
    send(idle)
    expect(idle.get_by_text("ran out")).to_be_visible()
    assert first_trial(server) == ([None, None], True, False)
    page.go_back()
    expect(page.get_by_text("completed in time have been saved")).to_be_visible()
    assert first_trial(server) == (["Qh5", None], True, True)


def test_a_sleeping_device_keeps_what_came_before_the_limit_and_nothing_after(server, page):
    page.add_init_script(SLEEP)
    at_first_trial(page, server.url)
    page.get_by_label("Qh5").check()
    page.evaluate("fallAsleep()")
    wait_out_the_limit()
    # These clicks come before the clock's next tick.
    page.evaluate(
        """() => {
            wakeUp();
            for (const box of document.querySelectorAll("[value='1']")) box.click();
            document.querySelector("[type=submit]").click();
        }"""
    )
    expect(page.get_by_text("ran out")).to_be_visible()
    assert first_trial(server) == (["Qh5", None], True, True)


def test_an_answer_outlasts_a_server_that_is_down_across_the_limit(server, page):
    at_first_trial(page, server.url)
    page.get_by_label("Nf3").check()
    server.kill()
    try:
        wait_out_the_limit()
        page.goto("about:blank")
    finally:
        server.start()
    page.go_back()
    expect(page.get_by_text("completed in time have been saved")).to_be_visible()
    assert first_trial(server) == (["Nf3", None], True, True)
