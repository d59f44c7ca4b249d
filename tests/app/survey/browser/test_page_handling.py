"""Watching, pointing and correcting in Chromium, as a hand on a phone or a mouse does it."""

import re

import pytest
from playwright.sync_api import expect

from rightreason.db.reading.records import Records
from support.servers import Server
from support.studies import fake_render, media_bytes, size_in
from support.survey.browser import PHONE, new_page, serious_violations
from support.survey.participant import send, step_of, take_until, watch

STUDY = """
title = "Handling"
consent.text = "Please:\\n\\n- watch\\n- answer"
device.check = false

[[blocks]]
name = "videos"
trials = ["three"]
questions = ["age"]

[[blocks]]
name = "pictures"
trials = ["two"]
controls = ["slider"]
questions = ["order"]

[[trials]]
id = "three"
stimuli = [
    { role = "a", file = "a 320x180.mp4" },
    { role = "b", file = "b 320x180.mp4" },
    { role = "c", file = "c 320x180.mp4" },
]

[[trials]]
id = "two"
stimuli = [{ role = "a", file = "a.png" }, { role = "b", file = "b.png" }]

[[questions]]
id = "age"
kind = "number"
text = "How old are you?"

[[questions]]
id = "order"
kind = "ranking"
text = "Rank these."
options = ["Colour", "Shape"]
"""
LOW_PHONE = PHONE | {"viewport": {"width": 375, "height": 340}}
ON_SCREEN = """videos => videos.map(video => {
    const { top, bottom } = video.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight;
})"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handling")
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    for name in re.findall(r'file = "(.+?)"', STUDY):
        (folder / name).write_bytes(media_bytes(name[-4:], 2, size_in(name)))
    fake_render(folder, 2)
    with Server(folder) as server:
        yield server


@pytest.fixture
def phone(browser, request):
    tab = new_page(browser, getattr(request, "param", PHONE))
    yield tab
    tab.context.close()


def at(page, server, selector):
    page.goto(server.url)
    take_until(page, selector)


def newest_row(server):
    with Records.open(server.folder) as records:
        return list(records.responses())[-1]


def test_a_phone_shows_all_stacked_videos_as_they_play(server, phone):
    at(phone, server, "video")
    watch(phone)
    assert phone.locator("video").evaluate_all(ON_SCREEN) == [True] * 3
    assert len({video.bounding_box()["x"] for video in phone.locator("video").all()}) == 1


@pytest.mark.parametrize("phone", [LOW_PHONE], indirect=True)
def test_a_video_off_the_screen_is_not_watched_and_the_next_play_shows_it(server, phone):
    at(phone, server, "video")
    phone.locator(".play").tap()
    expect(phone.locator(".player-status")).to_contain_text("off the screen")
    assert phone.locator("video").evaluate_all(ON_SCREEN) == [True, True, False]
    expect(phone.locator("[type=submit]")).to_be_disabled()
    watch(phone)
    assert phone.locator("video").evaluate_all(ON_SCREEN)[2]


def test_playing_waits_while_no_video_is_on_the_screen(server, page):
    at(page, server, "video")
    page.evaluate("document.body.style.paddingBottom = '300vh'")
    page.locator("video").first.evaluate(
        "video => video.addEventListener('playing', () => scrollTo(0, 1e4), { once: true })"
    )
    page.locator(".play").click()
    expect(page.locator(".play")).to_have_text("Play")
    page.wait_for_timeout(2500)
    expect(page.locator("[type=submit]")).to_be_disabled()
    watch(page)


def test_the_first_click_after_a_correction_lands(server, page):
    at(page, server, "video")
    watch(page)
    page.locator(".number").fill("thirty")
    page.locator("[type=submit]").click()
    expect(page.get_by_text("Please enter a number.")).to_be_visible()
    page.locator(".number").press("ControlOrMeta+a")
    page.keyboard.type("30")
    button = page.locator("[type=submit]")
    button.hover()
    before, step = button.bounding_box(), step_of(page)
    page.mouse.down()
    assert button.bounding_box() == before
    page.mouse.up()
    expect(page.locator(f"form[data-step='{step}']")).to_have_count(0)
    assert newest_row(server).value == 30


def test_the_divide_is_dragged_and_a_translated_ranking_is_accepted(server, page):
    at(page, server, ".divide")
    expect(page.get_by_text("Move the divide")).to_be_visible()
    box = page.locator(".frame").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 5, box["y"] + 60, steps=3)
    page.mouse.up()
    expect(page.locator(".divide")).to_have_value("20")
    expect(page.locator("img").last).to_have_css("clip-path", "inset(0px 0px 0px 20%)")
    assert serious_violations(page) == []

    page.locator("option").evaluate_all(
        "options => options.forEach(each => (each.text = '–১২'[each.index]))"
    )
    for menu, place in zip(page.locator("select").all(), (2, 1), strict=True):
        menu.select_option(index=place)
    send(page)
    row = newest_row(server)
    assert (row.value, row.use) == (["Shape", "Colour"], {"slider_moves": 1})


def test_lists_are_indented(server, page):
    page.goto(server.url)
    item, paragraph = (page.locator(f".prose {tag}").first.bounding_box() for tag in ("li", "p"))
    assert item["x"] >= paragraph["x"] + 20
