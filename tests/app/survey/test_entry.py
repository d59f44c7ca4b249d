"""Getting in and being turned away, in Chromium. Every ending has a code."""

import pytest
from playwright.sync_api import expect

from rightreason.db.connection.database import Database
from rightreason.db.fieldwork import control
from rightreason.db.reading.records import Records
from rightreason.study.load import load_study
from support.servers import Server, wait_until
from support.studies import controlled_study, replication_study
from support.survey.browser import PHONE, new_page, serious_violations
from support.survey.client import passing_labels
from support.survey.participant import step_of, take_page, take_until, watch

CODES = (
    'completed = "DONE", no_consent = "NO", failed_check = "CHECK", '
    'unsuitable_device = "DEVICE", closed = "SHUT"'
)
CHANGES = {
    'kind = "none"': f'kind = "prolific"\ncodes = {{ {CODES} }}',
    "check = true": "min_width = 600\ncheck = true",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = controlled_study(tmp_path_factory.mktemp("entry") / "s", replace=CHANGES, seconds=0.4)
    with Server(folder) as server:
        yield server


def expect_exit(page, code):
    expect(page.locator(".code code")).to_have_text(code)
    link = page.get_by_role("link", name="Finish and return")
    expect(link).to_have_attribute(
        "href", f"https://app.prolific.com/submissions/complete?cc={code}"
    )


def set_state(server, state):
    with Database.open(server.folder) as database:
        control.set_state(database, state)


def test_declining_gives_a_code(server, page):
    page.goto(f"{server.url}?PROLIFIC_PID=declines")
    step_of(page)
    assert serious_violations(page) == []
    page.get_by_role("button", name="I do not agree").click()
    expect_exit(page, "NO")
    assert serious_violations(page) == []
    page.reload()
    expect_exit(page, "NO")


def test_a_comprehension_check_gives_two_tries(server, page):
    wrong = ("When it has the higher score in the video", "Play the game myself")
    page.goto(f"{server.url}?PROLIFIC_PID=skims")
    take_until(page, ".question")
    take_page(page, choose=wrong)
    expect(page.get_by_text("one more try")).to_be_visible()
    for label in wrong:
        expect(page.get_by_label(label)).to_be_checked()
    take_page(page, choose=wrong)
    expect_exit(page, "CHECK")


def test_a_small_window_is_told_and_can_leave_with_a_code(server, browser):
    page = new_page(browser, PHONE)
    page.goto(f"{server.url}?PROLIFIC_PID=phone")
    take_until(page, "video")
    watch(page)
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("needs a larger window")).to_be_visible()
    page.get_by_role("button", name="leave the study").click()
    expect_exit(page, "DEVICE")
    page.context.close()


def test_the_entry_link_resumes_on_any_device_and_the_id_decides_who_it_is(server, page, browser):
    link = f"{server.url}?PROLIFIC_PID=returns"
    page.goto(link)
    take_until(page, "figcaption", choose=passing_labels(load_study(server.folder)))
    step = step_of(page)
    elsewhere = new_page(browser)
    elsewhere.goto(link)
    assert step_of(elsewhere) == step == "4"
    elsewhere.goto(server.url)
    assert step_of(elsewhere) == step
    elsewhere.goto(f"{server.url}?prolific_pid=next-at-this-computer")
    assert step_of(elsewhere) == "0"
    elsewhere.context.close()
    with Records.open(server.folder) as records:
        assert list(records.recruiter_ids().values()).count("returns") == 1


@pytest.mark.parametrize("query", ["", "?PROLIFIC_PID={{%PROLIFIC_PID%}}"])
def test_a_link_without_an_id_says_so(server, page, query):
    page.goto(server.url + query)
    expect(page.get_by_text("participant id is missing")).to_be_visible()


def test_a_closed_study_gives_a_code_and_a_paused_one_starts_by_itself(server, page):
    page.clock.install()
    try:
        set_state(server, "closed")
        page.goto(f"{server.url}?PROLIFIC_PID=late")
        expect_exit(page, "SHUT")
        set_state(server, "paused")
        page.reload()
        expect(page.get_by_text("The study is paused")).to_be_visible()
    finally:
        set_state(server, "open")
    page.clock.fast_forward(15_000)
    assert step_of(page) == "0"


def test_newcomers_wait_for_room_and_a_full_study_gives_a_code(tmp_path, browser, page):
    changes = {"target = 110": "target = 2", 'kind = "none"': 'codes = { full = "FULL" }'}
    with Server(replication_study(tmp_path / "s", replace=changes), "--capacity", 1) as server:
        first = new_page(browser)
        first.goto(server.url)
        step_of(first)
        page.clock.install()
        page.goto(server.url)
        expect(page.get_by_text("Many people are taking part")).to_be_visible()
        first.reload()
        take_page(first)
        first.context.close()
        wait_until(lambda: page.clock.fast_forward(15_000) or page.locator("form").count())

        page.evaluate("localStorage.clear(), sessionStorage.clear()")
        page.reload()
        wait_until(lambda: page.clock.fast_forward(15_000) or page.locator(".code").count())
        expect(page.get_by_text("has all the participants it needs")).to_be_visible()
        expect(page.locator(".code code")).to_have_text("FULL")
