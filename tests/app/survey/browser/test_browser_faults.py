"""Tabs, clicks, restarts and full disks, as a participant meets them in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from support.servers import Server, full_disk
from support.studies import replication_study
from support.survey.participant import (
    fill,
    send,
    step_of,
    take_page,
    take_survey,
    take_until,
    watch,
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = replication_study(tmp_path_factory.mktemp("faults") / "study", seconds=0.4)
    with Server(folder) as server:
        yield server


def answer_first_trial(page, server, text):
    page.goto(server.url)
    take_until(page, "video")
    watch(page)
    fill(page, text=text)


def reasons(rows):
    return [(step, answers["reasons"]) for step, answers in rows if "reasons" in answers]


def test_a_double_click_sends_one_page(server, page, stored):
    page.goto(server.url)
    page.get_by_role("button", name="I agree").dblclick()
    expect(page.locator("form[data-step='1']")).to_be_visible()
    assert len(stored(server, page)) == 1


def test_a_second_click_that_lands_on_the_next_page_is_ignored(server, page, stored):
    page.goto(server.url)
    step_of(page)
    page.evaluate(
        """() => new MutationObserver((_, observer) => {
            observer.disconnect();
            const click = new MouseEvent("click", { detail: 2, bubbles: true, cancelable: true });
            document.querySelector("[type=submit]").dispatchEvent(click);
        }).observe(document.querySelector(".sheet"), { childList: true })"""
    )
    send(page)
    page.reload()
    assert (step_of(page), len(stored(server, page))) == ("1", 1)


def test_a_second_tab_stores_nothing_twice_and_is_told(server, page, stored):
    answer_first_trial(page, server, "first tab")
    other = page.context.new_page()
    answer_first_trial(other, server, "second tab")
    send(page)
    send(other)
    expect(other.get_by_text("had already been answered")).to_be_visible()
    assert step_of(other) == "3"
    assert other.locator("input:checked").count() == 0
    assert reasons(stored(server, page)) == [(2, "first tab")]


def test_reload_and_the_back_button_return_to_the_same_page(server, page, stored):
    page.goto(f"{server.url}health")
    answer_first_trial(page, server, "half written")
    page.reload()
    expect(page.locator("textarea")).to_have_value("half written")
    page.go_back()
    page.go_forward()
    expect(page.locator("textarea")).to_have_value("half written")
    send(page)
    assert reasons(stored(server, page)) == [(2, "half written")]


def test_one_click_is_enough_after_a_restart_and_the_clips_still_play(server, page, stored):
    answer_first_trial(page, server, "before the restart")
    clip = page.locator("video").first.evaluate("video => video.currentSrc")
    server.kill()
    server.start()
    send(page)
    take_page(page, text="after it")
    assert page.request.get(clip).ok
    assert reasons(stored(server, page)) == [(2, "before the restart"), (3, "after it")]


def test_answers_sent_during_a_long_outage_arrive_when_it_ends(server, page, stored):
    page.clock.install()
    answer_first_trial(page, server, "during the outage")
    server.kill()
    try:
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_text("We cannot reach the server")).to_be_visible()
        page.clock.fast_forward("02:00:00")
        expect(page.locator("textarea")).to_have_value("during the outage")
        assert page.get_by_role("dialog").count() == 0
    finally:
        server.start()
    expect(page.locator("form[data-step='3']")).to_be_visible()
    assert reasons(stored(server, page)) == [(2, "during the outage")]


def test_a_socket_that_dies_silently_is_replaced(server, page, stored):
    dead = []

    def relay(socket):
        upstream, earlier = socket.connect_to_server(), len(dead)
        socket.on_message(lambda data: len(dead) > earlier or upstream.send(data))

    page.route_web_socket("**/stream", relay)
    page.clock.install()
    answer_first_trial(page, server, "into the void")
    dead.append(True)
    page.get_by_role("button", name="Continue").click()
    for _ in range(200):
        if page.locator("form[data-step='3']").count():
            break
        page.clock.fast_forward(5000)
        page.wait_for_timeout(300)
    assert reasons(stored(server, page)) == [(2, "into the void")]


def test_a_full_disk_keeps_the_answers_and_gives_no_code(server, page, stored):
    answer_first_trial(page, server, "worth keeping")
    with full_disk(server):
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_text("could not be saved")).to_be_visible()
        expect(page.locator("textarea")).to_have_value("worth keeping")
    send(page)
    take_page(page)

    with full_disk(server):
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_text("could not be saved")).to_be_visible()
        page.reload()
        expect(
            page.get_by_text(re.compile("could not be saved|cannot be reached|About"))
        ).not_to_have_count(0)
        assert page.locator(".code").count() == 0
    assert take_survey(page)
    assert reasons(stored(server, page)) == [(2, "worth keeping"), (3, "Because.")]
