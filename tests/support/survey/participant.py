"""Taking the survey in a browser, as a person would."""

from playwright.sync_api import expect


def step_of(page):
    """Waits for a page or an ending. The page's step, or None at an ending."""
    page.locator("form, .reference, .code").first.wait_for()
    return page.evaluate("document.querySelector('form')?.dataset.step ?? null")


def watch(page):
    """Play the clips, if there are any, until the answers unlock."""
    if page.locator(".play").count():
        page.locator(".play").click()
    expect(page.locator("[type=submit]").first).to_be_enabled()


def fill(page, choose=(), text="Because."):
    """Answer every question: with an option whose label is in `choose`, or else the first."""
    for target in page.locator(".frame.target").all():
        target.click()
    for route in page.locator(".route").all():
        expect(route).to_have_class("route ready")
        while (moves := route.locator("[data-move][aria-disabled=false]")).count():
            page.keyboard.press(moves.first.get_attribute("aria-keyshortcuts"))
    for group in page.locator(".options:has(input)").all():
        if not group.is_visible():
            continue
        labels = group.locator("label").all_inner_texts()
        wanted = next((at for at, label in enumerate(labels) if label.strip() in choose), 0)
        group.locator("input").nth(wanted).check()
    for place, menu in enumerate(page.locator("select").all(), 1):
        menu.select_option(str(place))
    for box in page.locator("input.number:visible").all():
        box.fill("30")
    for box in page.locator("textarea:visible").all():
        box.fill(text)


def send(page):
    """Press the first button, and wait for whatever comes next."""
    step = step_of(page)
    page.locator("[type=submit]").first.click()
    expect(page.locator(f"form[data-step='{step}']")).to_have_count(0)


def take_page(page, **how):
    watch(page)
    fill(page, **how)
    send(page)


def take_until(page, selector, **how):
    """Take pages until one has this selector."""
    while step_of(page) is not None and not page.locator(selector).count():
        take_page(page, **how)


def take_survey(page, **how):
    """Take every page that is left. The code shown at the end."""
    take_until(page, ".code", **how)
    return page.locator(".code code").inner_text()
