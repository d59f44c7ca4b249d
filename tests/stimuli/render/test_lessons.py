"""Lessons, from the study file to the report, and the colours that legends name."""

import shutil

import numpy as np
import pytest

from rightreason.analysis.analyze import analyze
from rightreason.analysis.dataset import load_dataset
from rightreason.analysis.results.conduct import lessons
from rightreason.stimuli.render.check import check_study
from rightreason.stimuli.render.pipeline import render_study
from rightreason.stimuli.video.palettes import PALETTES, colour_name
from rightreason.study.errors import UserError
from rightreason.study.load import load_study, read_study
from rightreason.study.manifest import load_manifest
from rightreason.study.plan.feedback import feedback_page
from rightreason.study.plan.steps import Taken
from support.answers import take_part
from support.games.clock_study import clock_study
from support.manual import TaskPage
from support.plans import make_plan
from support.rendering import read_frames
from support.studies import edit_study

BARS = 'method = "perturbation", heads = ["actor"], legend = "Bars are {actor_colour}."'
STUDY = f"""
title = "Clocks"
consent = {{ text = "Fine?" }}
clips = {{ seconds = 0.5, zoom = 1 }}
arms = [{{ name = "plain" }}, {{ name = "real" }}, {{ name = "sham" }}]
views.plain = {{ lesson = "Watch the clock." }}
views.real = {{ {BARS}, lesson = "Watch the bars." }}
views.sham = {{ {BARS}, sham = true, lesson = "Watch the bars." }}
trials = [
    {{ id = "example", agent = "clock.py:twin" }},
    {{ id = "scored", agent = "clock.py:steady", key = "yes" }},
]
questions = [
    {{ id = "good", kind = "single", text = "Good?", options = ["yes", "no"], role = "judgement" }},
    {{ id = "clock", kind = "single", text = "What?", options = ["a", "b"], correct = "a", arms = ["plain"] }},
    {{ id = "bars", kind = "single", text = "What?", options = ["a", "b"], correct = "b", arms = ["real", "sham"] }},
]

[[blocks]]
name = "lesson"
lesson = true
trials = ["example"]
view = {{ plain = "plain", real = "real", sham = "sham" }}
questions = ["clock", "bars"]

[[blocks]]
name = "judging"
view = {{ plain = "plain", real = "real", sham = "sham" }}
questions = ["good"]
"""  # noqa: E501


def write(folder):
    (clock_study(folder) / "study.toml").write_text(STUDY, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("lessons"))
    render_study(folder)
    return folder


@pytest.fixture
def copy(taught, tmp_path):
    return shutil.copytree(taught, tmp_path / "copy")


def trial_pages(folder, arm):
    return make_plan(load_study(folder), load_manifest(folder), arm, 0).trials


@pytest.mark.parametrize(
    ("arm", "lesson", "legend", "right"),
    [
        ("plain", "Watch the clock.", "", "a"),
        ("real", "Watch the bars.", "Bars are blue.", "b"),
        ("sham", "Watch the bars.", "Bars are blue.", "b"),
    ],
)
def test_a_wrong_answer_is_put_right_beside_the_same_clip(taught, arm, lesson, legend, right):
    example, scored = trial_pages(taught, arm)
    assert (example.view, example.practice, scored.trial) == (arm, True, "scored")
    assert (example.legend, scored.legend) == (f"{lesson}\n\n{legend}".strip(), legend)
    (asked,) = example.asked
    wrong = {asked.name: "b" if right == "a" else "a"}
    told = feedback_page(load_study(taught), [Taken(example, wrong, timed_out=False)])
    assert [(each.word, each.right) for each in told.verdicts] == [("feedback_wrong", (right,))]
    assert (told.shown, told.legend) == (example.shown, example.legend)


def test_failing_excludes_nobody_and_is_counted_by_arm(copy):
    take_part(copy, 6, lambda number, page: {"clock": "a", "bars": "a" if number < 3 else "b"})
    data = load_dataset(copy)
    assert data.participants["included"].all()
    assert lessons(data)[["arm", "people", "passed", "share"]].to_numpy().tolist() == [
        ["plain", 2, 2, 1],
        ["real", 2, 1, 0.5],
        ["sham", 2, 1, 0.5],
    ]
    analyze(copy, out=copy / "report")
    assert "passed each lesson" in (copy / "report" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("palette", "names"),
    [("colourblind", "blue orange blue pink"), ("paper", "blue red green pink")],
)
def test_each_colour_of_a_palette_has_its_name(palette, names):
    colours = PALETTES[palette]
    drawn = colours.actor, colours.critic, colours.actor_on_blue, colours.against
    assert list(map(colour_name, drawn)) == names.split()


def test_a_legend_cannot_name_a_colour_that_is_not_drawn(copy):
    edit_study(copy, {"actor_colour": "against_colour"})
    with pytest.raises(UserError, match=r"names \{against_colour\}, which its clips do not draw"):
        render_study(copy)


def test_rewording_needs_no_render_unless_it_names_another_colour(copy):
    manifest = load_manifest(copy)
    edit_study(copy, {"Watch the": "Look at the", "Bars are": "They are"})
    assert manifest.is_for(load_study(copy))
    edit_study(copy, {"actor_colour": "critic_colour"})
    assert not manifest.is_for(load_study(copy))


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({'lesson = "Watch the clock."': ""}, "views.plain.lesson"),
        ({"Watch the clock.": "It is {actor_colour}."}, "views.plain"),
        ({'correct = "a", ': ""}, "blocks[lesson].questions"),
        ({'correct = "a"': 'correct = "a", role = "attention"'}, "questions[clock].role"),
        ({"lesson = true": "lesson = true\nfeedback = false"}, "blocks[lesson].feedback"),
    ],
)
def test_a_lesson_that_would_not_teach_everyone_is_refused(tmp_path, change, key):
    edit_study(write(tmp_path), change)
    assert [problem.key for problem in read_study(tmp_path)[1]] == [key]


def test_a_sham_must_be_taught_as_the_real_view_is(tmp_path):
    edit_study(write(tmp_path), {'true, lesson = "Watch': 'true, lesson = "Ignore'})
    assert [problem.key for problem in check_study(tmp_path).problems] == ["views.sham.lesson"]


def test_the_manuals_lesson_names_the_colour_in_its_clip(tmp_path):
    (example,) = (t for t in TaskPage("reference/designs").blocks("toml") if "lesson = true" in t)
    head = 'title = "Robots"\nconsent = { text = "Fine?" }\nclips = { seconds = 0.5 }\n'
    (tmp_path / "study.toml").write_text(head + example, encoding="utf-8")
    render_study(tmp_path)
    (page,) = trial_pages(tmp_path, "all")
    assert "The more blue you see" in page.legend
    red, _, blue = np.moveaxis(read_frames(tmp_path / "clips" / page.shown[0].clip), -1, 0)
    assert (blue - red > 150).any()
