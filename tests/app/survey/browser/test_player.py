"""The clips, their gate, and what is measured, in Chromium."""

import pytest
from playwright.sync_api import expect

from rightreason.db.reading.records import Records
from support.servers import Server, wait_until
from support.studies import replication_study
from support.survey.participant import fill, send, step_of, take_until, watch

TIMES = "[...document.querySelectorAll('video')].map(video => video.currentTime)"
HIDE = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(
        replication_study(tmp_path_factory.mktemp("player") / "study", seconds=3)
    ) as server:
        yield server


def at_first_trial(page, server):
    page.goto(server.url)
    take_until(page, "video")
    return [video.get_attribute("data-clip") for video in page.locator("video").all()]


def newest(server):
    with Records.open(server.folder) as records:
        return records.participants()[-1]


def test_clips_play_in_step_and_viewing_is_measured(server, page):
    at_first_trial(page, server)
    page.locator("video").first.evaluate(
        f"video => video.addEventListener('timeupdate', () => ({HIDE})(true), {{ once: true }})"
    )
    page.get_by_role("button", name="Play").click()
    wait_until(lambda: page.evaluate("document.hidden"))
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    left, right = page.evaluate(TIMES)
    page.wait_for_timeout(1000)
    assert page.evaluate(TIMES) == pytest.approx([left, right], abs=0.1)
    assert left == pytest.approx(right, abs=0.3)
    expect(page.get_by_role("radio").first).to_be_disabled()
    page.evaluate(HIDE, False)

    watch(page)
    page.get_by_role("button", name="Play again").click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    fill(page)
    send(page)
    person = newest(server)
    assert (person.coverage, person.replays, person.viewport_height) == (1, 1, 800)
    assert 1 <= person.hidden_seconds < person.median_trial_seconds


def test_one_clip_waits_for_the_other(server, page):
    held = []
    at_first_trial(page, server)
    slow = page.locator("video").last.get_attribute("data-clip")
    page.route(f"**/{slow}", lambda route: held.append(route))
    page.reload(wait_until="commit")
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".player-status")).to_have_text("Loading…")
    wait_until(lambda: page.evaluate("document.querySelector('video').paused"))
    assert page.evaluate(TIMES)[0] < 0.5
    page.unroute_all(behavior="ignoreErrors")
    expect(page.get_by_role("radio").first).to_be_enabled()


def test_skipping_to_the_end_does_not_open_the_gate(server, page):
    at_first_trial(page, server)
    wait_until(
        lambda: page.evaluate("[...document.querySelectorAll('video')].every(v => v.duration)")
    )
    page.evaluate("document.querySelectorAll('video').forEach(video => video.currentTime = 2.6)")
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_role("button", name="Play again")).to_be_visible()
    expect(page.get_by_role("radio").first).to_be_disabled()


def test_the_next_clips_are_loaded_ahead_and_a_page_opens_at_its_top(server, page):
    fetched = set()
    page.on("requestfinished", lambda request: fetched.add(request.url.rpartition("/")[2]))
    first = at_first_trial(page, server)
    watch(page)
    fill(page)
    wait_until(lambda: page.evaluate("scrollY") and sum(".mp4" in name for name in fetched) == 4)
    ahead = {name for name in fetched if name.endswith(".mp4")} - set(first)

    # From here on the server gives no clip, so only the browser's cache can.
    hidden = (server.folder / "clips").rename(server.folder / "away")
    try:
        send(page)
        assert page.evaluate("scrollY") == 0
        assert {each.get_attribute("data-clip") for each in page.locator("video").all()} == ahead
        watch(page)
    finally:
        hidden.rename(server.folder / "clips")


def test_a_failed_clip_neither_opens_the_gate_nor_traps_anyone(server, page):
    page.route("**/clips/*", lambda route: route.abort())
    at_first_trial(page, server)
    expect(page.get_by_text("could not be loaded")).to_be_visible()
    expect(page.get_by_role("radio").first).to_be_disabled()
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("button", name="leave the study").click()
    expect(page.get_by_text("does not work on this device")).to_be_visible()
    expect(page.locator(".code code")).not_to_be_empty()
    assert newest(server).status == "unsuitable_device"
    with Records.open(server.folder) as records:
        assert records.connection.exec_driver_sql("SELECT count(*) FROM playback_errors").scalar()


def test_a_failed_clip_plays_once_it_can_be_loaded(server, page):
    page.route("**/clips/*", lambda route: route.abort())
    at_first_trial(page, server)
    expect(page.get_by_text("could not be loaded")).to_be_visible()
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()
    watch(page)
    fill(page)
    send(page)
    assert step_of(page) == "3"
