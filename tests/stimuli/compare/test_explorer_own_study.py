"""The explorer in Chromium, started on the agents of a study."""

import shutil

from playwright.sync_api import expect

from rightreason.app.explorer.form import as_written
from rightreason.stimuli.render.pipeline import render_study
from rightreason.study.templates import init_study
from support.games import road
from support.pictures import from_data_uri
from support.servers import Server
from support.studies import edit_study
from support.survey.browser import browser, new_page  # noqa: F401


def test_copied_lines_use_the_studys_own_pair_and_render(browser, tmp_path):  # noqa: F811
    init_study(tmp_path, "own-agent")
    agents = [f"{tmp_path}/agents.py:{name}" for name in ("watches_pole", "watches_all")]
    with Server(*agents, command="explore") as server:
        page = new_page(browser)
        page.goto(f"{server.url}?decisions=3&start=20")
        page.get_by_role("button", name="Explore").click()
        expect(page.locator("#lines")).to_contain_text("balancers", timeout=60_000)
        lines = page.locator("#lines").text_content()
        page.locator("#subject").select_option(index=1)
        expect(page.locator("#lines")).to_contain_text('agent = "agents.py:watches_pole"')
    assert "[[pairs]]" not in lines
    edit_study(tmp_path, {"count = 4": "", "seconds = 4": "seconds = 0.5"}, f"\n{lines}")
    assert "balancers-0-20" in render_study(tmp_path).manifest.trials


def test_the_timeline_ends_on_the_last_frame_and_the_whole_score(browser, tmp_path):  # noqa: F811
    shutil.copy(road.__file__, tmp_path)
    with Server(f"{tmp_path}/road.py:driver", command="explore") as server:
        page = new_page(browser)
        page.goto(server.url)
        page.get_by_role("button", name="Explore").click()
        expect(page.locator(".status")).to_have_text("Score 0", timeout=60_000)
        page.locator("#time").fill(str(road.CRASH))
        expect(page.locator(".status")).to_have_text(f"Score {road.CRASH}, game over")
        assert road.crashed(from_data_uri(page.locator(".frame").get_attribute("src"))[None])[0]


def test_a_path_is_written_as_the_study_would(tmp_path):
    named = ["./agents.py:mine"]
    assert as_written(f"{tmp_path}/agents.py:mine", tmp_path, named) == named[0]
    assert as_written(f"{tmp_path}/runs/a", tmp_path / "study") == "../runs/a"
    assert as_written(f"{tmp_path}/pong-expert", tmp_path) == "./pong-expert"
    assert as_written("pong-expert", tmp_path) == "pong-expert"
