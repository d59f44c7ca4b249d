"""The explorer in Chromium, without a study."""

import os
import tomllib
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from rightreason.stimuli.agents.agent import load_agent
from rightreason.stimuli.agents.card import Training
from rightreason.stimuli.agents.saving import save_agent
from rightreason.stimuli.explanations.saliency.catalogue import find_method
from rightreason.stimuli.explanations.saliency.drawing import Painter
from rightreason.stimuli.explanations.saliency.memory import memory_saliency
from rightreason.stimuli.explanations.saliency.strength import overlay_scale
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.play.stretch import Stretch
from support.networks import random_agent
from support.pictures import from_data_uri
from support.servers import Server
from support.survey.browser import LAPTOP, browser, new_page, serious_violations  # noqa: F401

STUDENT, OWN = "breakout-overfit-1", "<i>own</i>"
SEED, START, STEPS = 3, 40, 8


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """An agent's folder with two snapshots, whose names do not sort as their steps do."""
    folder = tmp_path_factory.mktemp("own")
    save_agent(random_agent("gru", name=OWN), folder)
    for steps in (9, 10):
        training = Training(command="", algorithm="ppo", seed=0, steps=steps)
        earlier = random_agent("gru", steps, name=f"{OWN}-at-{steps}", training=training)
        save_agent(earlier, folder / "snapshots" / str(steps))
    return folder


@pytest.fixture(scope="module")
def page(browser, own):  # noqa: F811
    with Server(STUDENT, own, command="explore") as server:
        tab = new_page(browser, permissions=["clipboard-read", "clipboard-write"])
        tab.sent, errors = [], []
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("websocket", lambda socket: socket.on("framesent", lambda f: tab.sent.append(f)))
        tab.goto(server.url)
        tab.get_by_label("Saliency method").fill("jacobian")
        tab.get_by_role("option", name="jacobian").click()
        for label, value in (("Episode", SEED), ("First decision", START), ("Decisions", STEPS)):
            tab.get_by_role("spinbutton", name=label).fill(str(value))
        tab.get_by_role("button", name="Explore").click()
        expect(tab.locator("#decision")).to_have_text(str(START))
        yield tab
        assert errors == []
        tab.context.close()


def played(agent):
    return list(Episode(agent, SEED).play(START + STEPS))[START:]


def picture(locator):
    return from_data_uri(locator.get_attribute("src"))


def assert_shows(card, agent, steps, index):
    step = steps[index]
    assert np.array_equal(picture(card.locator(".frame")), step.screen)
    percents = [int(text[:-1]) for text in card.locator(".action b").all_inner_texts()]
    assert percents == pytest.approx(100 * step.logits.softmax(0).numpy(), abs=0.51)
    value, memory = map(float, card.locator(".trace b").all_inner_texts())
    assert value == pytest.approx(step.value, rel=0.05)
    assert memory == pytest.approx(memory_saliency(agent, step), rel=0.05, abs=0)
    maps = [find_method("jacobian")(agent, each)["actor"] for each in steps]
    lights = [
        Painter(agent, {"actor": overlay_scale(maps)}).heatmap({"actor": each}) for each in maps
    ]
    overlay = picture(card.locator(".overlay[data-head=actor]"))
    assert np.argmin([np.square(overlay - light).mean() for light in lights]) == index


def test_scrubbing_keeps_everything_in_step_and_asks_nothing_of_the_server(page):
    agent = load_agent(STUDENT)
    steps, sent = played(agent), len(page.sent)
    page.context.set_offline(True)
    for index in (5, 1):
        page.locator("#time").fill(str(index))
        assert page.locator("#decision").inner_text() == str(START + index)
        assert_shows(page.locator(".player").first, agent, steps, index)
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#decision")).to_have_text(str(START + STEPS - 1))
    page.context.set_offline(False)
    assert len(page.sent) == sent > 0


def test_the_training_slider_shows_earlier_networks_the_same_game(page, own):
    agent, card = load_agent(own), page.locator(".player").last
    assert card.locator(".name").inner_text() == OWN
    page.locator("#time").fill("0")
    stretch = Stretch.play(Player.of(agent), played(agent)[0].seed, 1, START)
    for position, steps in enumerate((9, 10)):
        card.get_by_label("Training snapshot").fill(str(position))
        earlier = load_agent(own / "snapshots" / str(steps))
        assert f"After {steps} steps" in card.inner_text()
        value = float(card.locator(".trace b").first.inner_text())
        assert value == pytest.approx(next(stretch.seen_by(earlier)).value, rel=0.05)


def test_a_click_in_an_embedding_shows_that_points_frame(page, own):
    page.locator("#embedding").select_option(label=f"Hidden layer of {OWN}")
    page.locator(".point").nth(6).click(force=True)
    assert page.locator("#picked-name").inner_text() == f"{OWN}, decision {START + 6}"
    assert page.locator("#decision").inner_text() == str(START + 6)
    assert np.array_equal(picture(page.locator("#picked")), played(load_agent(own))[6].screen)


def test_copy_gives_the_moment_on_screen(page, own):
    def copied():
        page.get_by_role("button", name="Copy").click()
        expect(page.locator("#copied")).to_have_text("Copied.")
        return tomllib.loads(page.evaluate("navigator.clipboard.readText()"))

    page.locator("#time").fill("4")
    lines = copied()
    assert lines["trials"][0]["moments"] == [{"seed": SEED, "start": START + 4}] * 2
    assert lines["pairs"][0]["agents"] == [STUDENT, Path(os.path.relpath(own)).as_posix()]
    assert lines["views"] == {"jacobian-overlay": {"method": "jacobian"}}
    expect(page.locator("#warning")).to_contain_text(f"{OWN}'s game ends before a")
    page.locator("#subject").select_option(label=STUDENT)
    page.locator("#setup").uncheck()
    lines = copied()
    assert list(lines) == ["trials"] and lines["trials"][0]["agent"] == STUDENT
    expect(page.locator("#warning")).to_be_hidden()


def test_a_reload_keeps_the_scene_and_other_settings_hide_it(page):
    page.locator("#time").fill("5")
    page.reload()
    expect(page.locator("#decision")).to_have_text(str(START + 5))
    seed = page.get_by_role("spinbutton", name="Episode")
    expect(seed).to_have_value(str(SEED))
    for value, players in ((SEED + 1, 0), (SEED, 2)):
        seed.fill(str(value))
        seed.press("Enter")
        expect(page.locator(".player")).to_have_count(players)


def test_the_slider_never_lies_over_a_screen(page):
    page.locator("#copy").scroll_into_view_if_needed()
    slider, screen = (page.locator(part).first.bounding_box() for part in (".transport", ".screen"))
    assert slider["y"] + slider["height"] <= screen["y"]


def test_the_page_is_accessible_and_fits_a_phone(page):
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".viewer")).to_have_css("color", "rgb(230, 234, 242)")
    page.set_viewport_size({"width": 375, "height": 667})
    assert page.locator(".viewer").evaluate("view => view.scrollWidth <= view.clientWidth")
    assert serious_violations(page) == []


def test_a_mistake_is_explained_as_plain_text(page):
    page.set_viewport_size(LAPTOP["viewport"])
    page.get_by_role("combobox", name="Agents").click()
    page.keyboard.type("**nobody**")
    page.get_by_role("option", name="nobody").click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Explore").click()
    expect(page.get_by_text("no bundled agent or folder")).to_contain_text("**nobody**")


def test_a_summary_is_shown_with_its_moments_and_lines(page, own):
    settings = f"agent={own}&view=plain&summary=first&seconds=4"
    page.goto(f"{page.url.partition('?')[0]}?{settings}")
    page.get_by_role("button", name="Explore").click()
    expect(page.locator(".preview tbody tr")).to_have_count(5)
    expect(page.locator("video")).to_have_js_property("duration", 4)
    lines = tomllib.loads(page.get_by_test_id("stCode").inner_text())
    assert lines["views"] == {"first": {"kind": "summary", "summary": "first"}}


def test_a_python_file_in_the_address_is_not_run(page, tmp_path):
    (tmp_path / "own.py").write_text("open(__file__ + '.ran', 'w')\ndef agent(): pass")
    page.goto(f"{page.url.partition('?')[0]}?agent={tmp_path}/own.py:agent")
    page.get_by_role("button", name="Explore").click()
    expect(page.get_by_text("runs no Python file")).to_be_visible()
    assert not (tmp_path / "own.py.ran").exists()
