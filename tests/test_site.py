"""The manual as a site, in Chromium: its menus, its search and its pictures."""

import re
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import get_args

import pytest
from playwright.sync_api import expect

from rightreason.study.spec.stimuli import View
from rightreason.study.templates import template_names
from support.manual import ROOT
from support.survey.browser import PHONE, browser, new_page, serious_violations  # noqa: F401

# What a researcher types, and the places that answer it.
QUESTIONS = {
    "three agents": "designs.html#compare-three",
    "2x2": "analysis-plan.html#a-2x2",
    "factorial": "analysis-plan.html#a-2x2",
    "pay a bonus": "recruiting.html#pay-a-bonus",
    "how many participants do I need": "choose-a-design.html#how-many|reference/power.html",
    "sample size": "choose-a-design.html#how-many|reference/power.html",
    "use my own videos": "(study-file|clips).html#.*own-videos",
    "stable baselines": "study-my-agent.html|gymnasium.html",
    "attention check": "study-file.html#.*attention",
    "within subjects": "designs.html#.*within|analysis-plan.html",
    "preregistration": "analysis.html#.*(prereg|freez)|go-live.html",
    "export to csv": "analysis.html#.*export|read-my-results.html",
    "translate the survey": "survey.html#languages|study-file.html#translate",
    "ethics approval": "privacy.html",
    "delete a participant's data": "privacy.html",
    "qualtrics": "importing.html",
    "prolific completion code": "recruiting.html#(completion|entry)|prolific.html",
    "likert scale": "designs.html#scales|study-file.html#questions|settings.html#kind-likert",
    "rendering is slow": "clips.html#(a-quick-draft|.*slow)",
    "install on windows": "repeat-the-paper.html#install",
}
# Each page is a hit, and so is each of its sections that is shown without unfolding "more".
HITS = ".md-search-result__item > a"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def visit(browser, site):  # noqa: F811
    """Opens a page, and fails the test on a script's error or a request for another host."""
    pages, faults = [], []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(path, **device):
        pages.append(page := new_page(browser, **device))
        page.context.route(lambda url: not url.startswith(site), refuse)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.goto(site + path)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert faults == []


def test_the_menus_work_on_a_task_page(visit):
    page = visit("go-live.html")
    menu = page.locator(".md-nav--primary")
    for name in ("Reference", "Studies", "The battery"):
        menu.get_by_text(name, exact=True).locator("visible=true").first.click()
    expect(page.locator("h1")).to_contain_text("The battery")
    assert serious_violations(page, "article") == []


def test_the_menus_work_on_a_phone(visit):
    page = visit("choose-a-design.html", device=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.locator(".md-header [for=__drawer]").tap()
    page.locator(".md-nav--primary").get_by_role("link", name="Study my agent").tap()
    expect(page.locator("h1")).to_contain_text("Study my agent")


def test_everyday_questions_are_answered_within_five_hits(visit):
    page, missed = visit("index.html"), {}
    box, hits = page.get_by_role("textbox", name="Search"), page.locator(HITS)
    for question, answer in QUESTIONS.items():
        box.fill("")
        box.press("End")
        expect(hits).to_have_count(0)
        box.fill(question)
        box.press("End")
        expect(page.locator(".md-search-result__meta")).to_contain_text("matching")
        first = [link.partition("?")[0] + "#" + link.partition("#")[2] for link in links(hits)]
        if not any(re.search(answer, link) for link in first):
            missed[question] = first
    assert not missed, "\n".join(f"{question}: {first}" for question, first in missed.items())


def links(hits):
    return hits.evaluate_all("hits => hits.slice(0, 5).map(hit => hit.href)")


def test_the_gallery_has_a_small_picture_of_each_template_and_kind_of_view():
    text = (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    shown = set(re.findall(r"!\[[^]]{30,}\]\(gallery/(.*?)\.webp\)", text))
    kinds = {f"view-{kind}" for kind in get_args(View.model_fields["kind"].annotation)}
    files = list((ROOT / "docs/gallery").iterdir())
    assert shown == {path.stem for path in files} == {*template_names(), *kinds}
    assert sum(path.stat().st_size for path in files) < 1_500_000
