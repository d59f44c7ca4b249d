"""The pages of published designs in Chromium: on a phone, right to left, and by keyboard."""

import pytest
from playwright.sync_api import expect

from rightreason.db.reading.records import Records
from support.servers import Server
from support.studies import designs_study
from support.survey.browser import PHONE, new_page, serious_violations
from support.survey.participant import fill, send, step_of, take_page, take_until, watch

ARABIC = {
    "seed = 3": 'seed = 3\nlanguage = "ar"',
    "check = false": "check = false\nmin_width = 360",
    "media/novice.mp4": "media/novice 320x420.mp4",
    "draw = 2": "draw = 1",
    'id = "helped"\nkind = "likert"\narms = ["told"]': 'id = "helped"\nkind = "likert"',
}
HURRY = """
[[blocks]]
name = "hurry"
trials = ["edited"]
time_limit = 10
questions = ["sure", "helped"]
"""
BOXES = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
PLAYING = "videos => videos.map(video => !video.paused)"
# Notes every change of rate, and where each video is sent.
SPY = """videos => videos.forEach((video, at) => {
    video.addEventListener("ratechange", () => (window.rateChanged = true));
    video.addEventListener("seeking", () => (window.sought ??= new Set()).add(at));
})"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = designs_study(tmp_path_factory.mktemp("designs"), ARABIC, HURRY, seconds=2)
    with Server(folder) as server:
        yield server


def newest_rows(server):
    with Records.open(server.folder) as records:
        newest = records.participants()[-1].id
        return {(r.block, r.question): r for r in records.responses() if r.participant == newest}


def assert_readable(page):
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    for scale in page.locator(".scale").all():
        boxes = scale.locator(".option").evaluate_all(BOXES)
        assert 1 in (len({box["top"] for box in boxes}), len({box["left"] for box in boxes}))
    assert serious_violations(page) == []


def test_a_right_to_left_phone_meets_every_kind_of_page(server, browser):
    page = new_page(browser, PHONE)
    page.goto(server.url)
    step_of(page)
    assert page.locator(".sheet").get_attribute("dir") == "rtl"
    sheet = page.request.get(server.url + page.get_by_role("link").get_attribute("href"))
    assert sheet.headers["content-type"] == "application/pdf"
    page.wait_for_function("() => document.querySelector('.figure').naturalWidth === 320")
    send(page)

    page.get_by_label("Yes").check()
    page.locator("textarea").fill("chess")
    page.get_by_label("No", exact=True).check()
    expect(page.locator("textarea")).to_be_hidden()
    send(page)

    take_until(page, "text=What will you watch?")
    page.get_by_label("People").check()
    send(page)
    expect(page.get_by_label("People")).to_be_checked()
    take_page(page, choose=["Agents"])

    boxes = page.locator("video").evaluate_all(BOXES)
    assert boxes[0]["left"] < boxes[1]["left"] < boxes[2]["left"]
    assert len({round(box["width"]) for box in boxes}) == 1
    leftmost = page.locator("video").first.get_attribute("data-clip")
    page.locator(".solo").nth(1).press("Enter")
    assert page.locator("video").evaluate_all(PLAYING) == [False, True, False]
    page.locator(".enlarge").nth(2).press("Enter")
    assert page.locator("video").nth(2).bounding_box()["width"] > 2.5 * boxes[2]["width"]
    page.keyboard.press("Escape")
    page.locator(".seek").press("End")
    expect(page.get_by_role("radio").first).to_be_disabled()
    page.locator(".seek").press("Home")
    watch(page)
    fill(page, choose=["Agent A"])
    assert_readable(page)
    send(page)

    take_page(page)
    page.reload()
    expect(page.locator(".verdict")).to_have_count(2)
    expect(page.locator("[type=submit]")).to_be_disabled()
    assert_readable(page)
    take_page(page)

    page.locator(".divide").press("Home")
    assert page.locator(".player img").first.bounding_box()["width"] > 300
    take_page(page)

    watch(page)
    box = page.locator(".frame").bounding_box()
    page.locator(".frame").tap(position={"x": 0.6 * box["width"], "y": 0.9 * box["height"]})
    for _ in range(7):
        page.get_by_label("From top to bottom").press("PageDown")
    page.get_by_label("7").check()
    assert_readable(page)
    send(page)
    expect(page.locator(".region")).to_be_visible()
    send(page)

    page.get_by_label("7").check()
    page.reload()
    expect(page.get_by_text("ran out")).to_be_visible()
    send(page)
    assert_readable(page)
    take_page(page)
    page.context.close()

    rows = newest_rows(server)
    best, spot = rows["lineup", "best"], rows["point", "spot"]
    assert rows[None, "games"].status == "not_asked"
    assert (best.chosen_position, best.clips[0]) == (1, leftmost)
    assert len(best.use.pop("dropped_frames")) == 3
    assert best.use == {"seeks": 2, "solo_plays": [0, 1, 0], "enlargements": [0, 0, 1]}
    assert rows["compare", "sure"].use == {"slider_moves": 1, "enlargements": [0, 0]}
    assert spot.correct and spot.value == pytest.approx({"x": 0.6, "y": 0.2}, abs=0.02)
    assert (rows["hurry", "sure"].value, rows["hurry", "helped"].status) == (7, "timed_out")


def test_clips_that_drift_are_all_treated_alike(server, page):
    page.goto(server.url)
    take_until(page, ".solo", choose=["No"])
    page.wait_for_function("() => [...document.querySelectorAll('video')].every(v => v.duration)")
    page.locator("video").last.evaluate(
        "video => new Promise(done => Object.assign(video, { onseeked: done, currentTime: 0.8 }))"
    )
    page.locator("video").evaluate_all(SPY)
    page.locator(".play").click()
    expect(page.get_by_role("button", name="Play again")).to_be_visible()
    assert page.evaluate("[window.rateChanged, [...window.sought].sort()]") == [None, [0, 1, 2]]


def test_too_small_a_window_can_leave_as_an_unsuitable_device(server, browser):
    page = new_page(browser, {"viewport": {"width": 320, "height": 600}})
    page.goto(server.url)
    page.get_by_role("button", name="I agree").click()
    page.get_by_role("button", name="leave the study").click()
    expect(page.get_by_text("does not work on this device")).to_be_visible()
    page.context.close()
