"""The templates of published designs, from `init` to their last page in Chromium."""

import re

import pytest

from rightreason.db.reading.records import Records
from rightreason.stimuli.render.pipeline import render_study
from rightreason.study.load import load_study
from rightreason.study.templates import init_study
from support.servers import Server
from support.studies import edit_study
from support.survey.browser import PHONE, new_page
from support.survey.participant import step_of, take_page

TEMPLATES = {
    "summaries": "highlights-lrp",
    "disagreements": "disagreements",
    "critical-states": "critical",
    "counterfactuals": "counterfactual",
    "next-action": "bars",
    "reward-bars": "highlights-bars",
}
"""Each with the arm that shows the most."""


def shorten(folder, view):
    """One trial, with one moment of one short game, which every arm meets in this view."""
    text = (folder / "study.toml").read_text(encoding="utf-8")
    first = re.search(r"(?s)\[\[trials\]\].*?\n\n", text)[0]
    for setting, short in {
        r"(?s)\[\[trials\]\].*?(?=# ---- What is asked)": re.sub(r"count = .*\n", "", first),
        r"(?m)^seconds = \d+": "seconds = 0.7",
        r"(?m)^count = \d+": "count = 1",
        r"(?m)^episodes = \d+(  #.*\n)(max_steps.*\n)?": r"episodes = 1\1max_steps = 60\n",
        # Measuring the key would take ten times as long as all the rest.
        r'agents = \[(".*?").*': r"\g<0>\nkey = \1",
        r"(?m)^(view\.\S+) = .*": rf'\1 = "{view}"',
        r"horizon = 2": "horizon = 0.5",
    }.items():
        text = re.sub(setting, short, text)
    (folder / "study.toml").write_text(text, encoding="utf-8")


@pytest.mark.parametrize(("template", "view"), TEMPLATES.items())
def test_a_template_renders_and_is_taken_to_its_end_on_a_phone(tmp_path, browser, template, view):
    init_study(tmp_path, template)
    assert view in load_study(tmp_path).analysis.primary.groups[0]
    shorten(tmp_path, view)
    edit_study(tmp_path, append="[device]\ncheck = false")
    render_study(tmp_path)
    page, feedback = new_page(browser, PHONE), 0
    with Server(tmp_path) as server:
        page.goto(server.url)
        while step_of(page) is not None:
            assert page.evaluate("document.documentElement.scrollWidth") == 375
            feedback += page.locator(".verdict").count()
            take_page(page, choose=("Disagree",))
    page.context.close()
    with Records.open(tmp_path) as records:
        (person,) = records.participants()
        judged = [row for row in records.responses() if row.view and row.correct is not None]
    assert (person.status, person.failed_attention) == ("completed", 0)
    assert [row.view for row in judged] == [view]
    assert feedback == (template == "next-action")
