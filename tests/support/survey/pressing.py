"""Starting a video that plays once, in Playwright."""

from playwright.sync_api import expect

from support.survey.participant import step_of

PAST = """(time) => {
  const { seeking, currentTime } = document.querySelector('video');
  return !seeking && currentTime > time;
}"""


def start(page, untimed=False):
    """Begin the video. Returns the page's step."""
    step = step_of(page)
    page.locator(".player .begin").wait_for()
    page.locator(".untimed").set_checked(untimed)
    while not page.locator(".begun").count():  # After a slow load it waits for a second start.
        page.locator(".begin").click()
        page.wait_for_function("() => document.querySelector('video').readyState")
    return step


def left(page, step):
    expect(page.locator(f"form[data-step='{step}']")).to_have_count(0)
