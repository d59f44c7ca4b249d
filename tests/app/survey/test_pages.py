"""Drawing pages and reading their forms, without a server."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as some

from rightreason.app.survey import drawing
from rightreason.app.survey.exchange import Exchange
from rightreason.db.fieldwork.preview import preview
from rightreason.db.fieldwork.visits import Refusal
from rightreason.study.load import load_study
from rightreason.study.manifest import Manifest, load_manifest
from rightreason.study.plan.answers import check_answers, read_form
from rightreason.study.questions.form import Form
from rightreason.study.spec.fielding import Recruiter
from support.fieldwork import walk
from support.plans import make_plan
from support.studies import own_videos_study


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    folder = own_videos_study(tmp_path_factory.mktemp("pages") / "study")
    return load_study(folder), load_manifest(folder)


def answer(design, name, place=0, **fields):
    """What is stored for one question, or the word of its fault."""
    pages = make_plan(*design, "marked", place).pages
    page, asked = next((p, each) for p in pages for each in p.asked if each.name == name)
    sent = {asked.widget + key.removeprefix("at").replace("_", "-"): v for key, v in fields.items()}
    answers, faults = check_answers(page, read_form(page, Form(sent, "en")))
    return (faults[name].word if name in faults else answers[name]), asked


@given(place=some.integers(0, 50), position=some.integers(0, 3))
def test_a_shuffled_option_is_stored_as_the_one_that_was_shown_there(design, place, position):
    value, asked = answer(design, "noticed.left", place, at=[str(position)])
    assert value == [asked.options[position].value]


@given(places=some.lists(some.sampled_from("1234"), min_size=3, max_size=3))
def test_a_ranking_needs_each_place_once(design, places):
    value, asked = answer(design, "priorities", **{f"at_{n}": [p] for n, p in enumerate(places)})
    if sorted(places) == ["1", "2", "3"]:
        assert [value[int(place) - 1] for place in places] == [o.value for o in asked.options]
    else:
        assert value in ("answer_rank_all", "answer_invalid")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (" 12 ", 12),
        ("12,0", 12),
        ("１２", 12),
        ("", None),
        ("2,5", "answer_whole_number"),
        ("1,000", "answer_too_large"),
        ("nan", "answer_number"),
        ("91", "answer_too_large"),
    ],
)
def test_numbers_as_people_type_them(design, typed, expected):
    assert answer(design, "years", at=[typed])[0] == expected


@given(data=some.data())
def test_no_form_crashes_the_reader(design, data):
    for page in make_plan(*design, "marked", 0).pages:
        names = [each.widget + end for each in page.asked for end in ("", "-0", "-1", "-2")]
        values = some.lists(some.sampled_from(["0", "1", "2", "3", "", "x", "-1"]), max_size=3)
        fields = data.draw(some.dictionaries(some.sampled_from([*names, "other"]), values))
        answers, faults = check_answers(page, read_form(page, Form(fields, "en")))
        assert {*answers, *faults} == {each.name for each in page.asked}


def test_the_researchers_text_cannot_run_or_fetch_anything(tmp_path):
    label = "<b>a</b> <= *b* -> c"
    text = (
        "<script>x</script> ![](http://x.invalid/a.png) [go](javascript:x) [ok](mailto:a@b.c) *it*"
    )
    changes = {"Is this safe?": label, '"Yes"': f'"{label}"', "First, one picture": text}
    folder = own_videos_study(tmp_path / "s", replace=changes)
    with preview(load_study(folder), load_manifest(folder)) as field:
        token, pages = field.start().token, []
        for step in range(3):
            message = {"token": token, "action": "submit", "step": step}
            extra = {"fields": {"consent": ["yes"]}, "telemetry": {"coverage": 1}}
            pages.append(Exchange(field).reply(message | extra)["html"])
    assert "<em>it</em>" in pages[1] and 'href="mailto:a@b.c" target="_blank"' in pages[1]
    assert not any(part in pages[1] for part in ("<script", "<img", 'href="javascript'))
    assert pages[2].count(html.escape(label)) == 2


def test_an_explanation_in_words_stands_under_its_stimulus_in_its_view_only(design):
    study, manifest = design
    document = manifest.model_dump()
    document["trials"]["junction"]["stimuli"][0]["captions"] = {"marked": "It <b>brakes</b>."}
    with preview(study, Manifest.model_validate(document)) as field:
        for arm in study.arm_names:
            visit = walk(field, field.start(arm), lambda visit: visit.page.trial == "junction")
            figures = drawing.page(visit, 0, None, None).split("<figure>")[1:]
            told = [html.escape("It <b>brakes</b>.") in figure for figure in figures]
            assert told == [arm == "marked" and s.role == "careful" for s in visit.page.shown]


def test_a_recruiters_id_stays_text_in_the_exit_link(design):
    recruiter = Recruiter(kind="generic", exit_url="https://panel.invalid/?who={id}&c={code}")
    study = design[0].model_copy(update={"recruiter": recruiter})
    assert "who=%22%3E%3Cb%3E%26c%3D&amp;c=" in drawing.refusal(study, Refusal.FULL, '"><b>&c=')


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"kind": "prolific"}, ["Cancel participation"]),
        ({"kind": "prolific", "codes": {"full": "C5"}}, ["the button below", "code only if"]),
        ({"kind": "generic", "exit_url": "https://panel.invalid/paste"}, ["the button below"]),
        ({"kind": "none"}, []),
    ],
)
def test_an_ending_names_one_way_out(design, settings, told):
    study = design[0].model_copy(update={"recruiter": Recruiter(**settings)})
    page = drawing.refusal(study, Refusal.FULL)
    ways = ("Cancel participation", "the button below", "code only if")
    assert [way for way in ways if way in page] == told
