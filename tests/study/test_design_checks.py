"""What `check` says of conditions, keys, pools, scales and texts, and of an incomplete manifest."""

import json
import tomllib

import jsonschema
import pytest

from rightreason.study.checks.advice import advice
from rightreason.study.errors import UserError
from rightreason.study.load import load_study, read_study, text_files
from rightreason.study.manifest import load_manifest, manifest_path, verify_clips
from rightreason.study.schema import study_schema
from rightreason.study.spec.study import Study
from rightreason.study.texts import named_files
from support.studies import designs_study, edit_study

HABITS = 'show_if = { plays = "yes" }\nquestions = ["hours"]'
KEEN = "show_if = { hours = { at_least = 10 } }"
WHY = 'show_if = { best = { other_than = "unsure" } }'


def habits(condition):
    return {HABITS: f'show_if = {condition}\nquestions = ["hours"]'}


def problems(folder, replace, append=""):
    return [
        str(each) for each in read_study(designs_study(folder, replace, append, rendered=False))[1]
    ]


def test_the_study_is_sound_fits_the_schema_and_survives_storage(tmp_path):
    study = load_study(designs_study(tmp_path, rendered=False))
    jsonschema.validate(tomllib.loads((tmp_path / "study.toml").read_text("utf-8")), study_schema())
    assert list(advice(study)) == []
    assert Study.model_validate_json(study.model_dump_json()) == study
    assert named_files(study) == {
        "media/logo 320x80.png": "consent",
        "media/sheet.pdf": "consent",
        "media/example 320x180.mp4": "pages[instructions]",
        "media/stick 84x84.png": "questions[plays]",
    }


@pytest.mark.parametrize(
    ("replace", "message"),
    [
        (habits('{ plays = "yse" }'), "Did you mean 'yes'?"),
        (habits('{ play = "yes" }'), "Did you mean 'plays'?"),
        (habits("{ plays = [] }"), "can never hold"),
        (habits('{ plays = { other_than = ["yes", "no"] } }'), "can never hold"),
        (habits("{ plays = { at_least = 1 } }"), "can never hold"),
        (habits("{ plays = { atleast = 1 } }"), "Did you mean 'at_least'?"),
        (habits("{ plays = true }"), "pages[habits].show_if.plays"),
        (habits('{ games = "chess" }'), "a `text` cannot decide"),
        (habits("{ sure = 7 }"), "'sure' is never asked before it"),
        (habits("{ sure = 8 }"), "no answer to 'sure' meets it"),
        (habits('{ task = "People" }'), "nobody who gets this far"),
        ({KEEN: "show_if = { hours = { at_most = -1 } }"}, "no answer to 'hours' meets it"),
        ({KEEN: 'show_if = { hours = 3, plays = "no" }'}, "such an answer to 'plays'"),
        ({KEEN: 'arms = ["untold"]\nshow_if = { helped = 1 }'}, "'helped' is never asked before"),
        ({"low = 0": 'low = 0\nshow_if = { plays = "no" }'}, "such an answer to 'plays'"),
        ({WHY: 'show_if = { best = "expert" }'}, "would give the role away"),
        ({KEEN: 'show_if = { best = "left" }'}, "no answer to 'best' called 'left'"),
        ({"draw = 2": 'draw = 2\nshow_if = { move = "left" }'}, "the block itself asks 'move'"),
        ({'arms = ["told"]': 'arms = ["tolld"]'}, "Did you mean 'told'?"),
        (
            {"draw = 2": 'arms = ["told"]', 'key = "left"': 'key = "left"\narms = ["untold"]'},
            "trials[move-2].arms: can never hold",
        ),
        ({"draw = 2": "draw = 4"}, "is more than the block's trials"),
        ({'move = "fire"': 'move = "left"'}, "The values are: fire, wait."),
        ({'keys.objects = ["ball", "paddle"]': ""}, "trials[move-2].keys.objects: is missing"),
        ({"keys.spot": "keys.spott"}, "Did you mean 'spot'?"),
        ({"x = 0.5": "x = 320"}, "Give a region in shares of the picture"),
        ({'questions.move.options = ["left", "right"]': ""}, "Give this trial's `options`"),
        ({'["best", "why"]': '["best", "why", "spot"]'}, "'spot' needs each = true"),
        ({'["Original", "Changed"]': '["Original"]'}, "a different label for each stimulus"),
        ({'reverse = ["confusing"]': 'reverse = ["confused"]'}, "Did you mean 'confusing'?"),
        ({'question = "satisfaction"': 'question = "sure"'}, "there is no grid 'sure'"),
        ({'"seek", "solo"': '"seak", "solo"'}, "Did you mean 'seek'?"),
    ],
)
def test_a_mistake_is_named(tmp_path, replace, message):
    said = problems(tmp_path, replace)
    assert any(message in line for line in said), said


@pytest.mark.parametrize(
    "condition",
    [
        '{ hours = { at_least = 2.5, at_most = 2.75 }, plays = "yes" }',
        '{ best = ["expert", "unsure"] }',
        '{ objects = "ball", sure = { other_than = 4 }, task = "Agents" }',
        "{ helped = [1, 2] }",
    ],
)
def test_a_condition_that_somebody_can_meet_is_allowed(tmp_path, condition):
    assert problems(tmp_path, {KEEN: f"show_if = {condition}"}) == []


@pytest.mark.parametrize(
    ("replace", "message"),
    [
        ({"media/logo 320x80.png": "https://x.invalid/a.png"}, "load nothing from other sites"),
        ({"media/sheet.pdf": "www.x.invalid"}, "is shown as plain text"),
        ({"Read the [information sheet]": "[" + "اقرأ الورقة " * 9 + "]"}, "from left to right"),
        ({"draw = 2\nfeedback = true": ""}, "has feedback that is never shown"),
    ],
)
def test_what_is_doubtful_gets_a_note(tmp_path, replace, message):
    study = load_study(designs_study(tmp_path, replace, rendered=False))
    assert any(message in note.message for note in advice(study))


@pytest.mark.parametrize(
    "damage",
    [
        lambda m: m["trials"].pop("move-2"),
        lambda m: m["trials"]["three"]["stimuli"].pop(),
        lambda m: m["trials"]["three"]["stimuli"][0]["clips"].clear(),
        lambda m: m["trials"]["three"].update(key=None),
        lambda m: m["trials"]["three"].update(key="novice"),
        lambda m: m["clips"].pop(m["device_clip"]),
        lambda m: m["clips"].pop(m["trials"]["move-1"]["stimuli"][0]["next_clip"]),
        lambda m: m["text_files"].clear(),
    ],
)
def test_an_incomplete_manifest_is_refused(tmp_path, damage):
    path = manifest_path(designs_study(tmp_path))
    damage(document := json.loads(path.read_text("utf-8")))
    path.write_text(json.dumps(document))
    with pytest.raises(UserError, match="Run: rightreason render"):
        verify_clips(tmp_path, load_manifest(tmp_path), load_study(tmp_path))


FROM_FILE = {'rows = ["clear", "confusing"]': 'file = "items.csv"', 'reverse = ["confusing"]': ""}


@pytest.mark.parametrize(
    "table",
    [
        'value,label,reverse\ns1,"Clear, and short",\ns2,Confusing,yes\n',
        "\ufeffScale\r\n\r\nItem;Text;Reversed\r\ns1;Clear, and short;0\r\n;;\r\ns2;Confusing;1",
        "Statement\tID\tReverse\nClear, and short\ts1\tFALSE\nConfusing\ts2\tR\n",
    ],
)
def test_items_come_from_a_table_however_it_was_saved(tmp_path, table):
    (designs_study(tmp_path, FROM_FILE, rendered=False) / "items.csv").write_bytes(table.encode())
    study = load_study(tmp_path)
    rows = [(row.value, row.label) for row in study.question("satisfaction").rows]
    assert rows == [("s1", "Clear, and short"), ("s2", "Confusing")]
    assert study.scales[0].reverse == ("s2",)
    assert text_files(tmp_path) == [tmp_path / "items.csv"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("value,words\ns1,Clear", "has no column 'label'"),
        ("value,label\ns1,", "Row 2 of items.csv has no label"),
        ("label,reverse\nClear,maybe", "Write yes or no"),
        ("label\n", "has no items"),
        ("label\nClear\nClear", "is used twice"),
    ],
)
def test_a_bad_table_of_items_is_the_only_problem(tmp_path, table, message):
    (tmp_path / "items.csv").write_text(table)
    said = problems(tmp_path, FROM_FILE)
    assert said and all(message in line for line in said), said


def test_only_what_render_reads_needs_a_new_render(tmp_path):
    before = load_study(designs_study(tmp_path, seconds=2))
    edit_study(tmp_path, {'reverse = ["confusing"]': ""})
    assert load_study(tmp_path).version == before.version
    edit_study(tmp_path, {'move = "fire"': 'move = "wait"', "draw = 2": "draw = 1"})
    verify_clips(tmp_path, load_manifest(tmp_path), load_study(tmp_path))
    edit_study(tmp_path, {'key = "expert"': 'key = "expert"\ntime_limit = 1.5'})
    with pytest.raises(UserError, match=r"must be watched for 1\.8 s"):
        verify_clips(tmp_path, load_manifest(tmp_path), load_study(tmp_path))


@pytest.mark.parametrize(("first", "found"), [("yes", 0), ("no", 1)])
def test_a_long_chain_of_conditions_is_followed_to_its_start(tmp_path, first, found):
    chain = ""
    for at in range(400):
        show_if = f'q{at - 1} = "yes"' if at else ""
        show_if += f', q0 = "{first}"' if at == 399 else ""
        chain += f'[[questions]]\nid = "q{at}"\nkind = "single"\ntext = "Go on?"\n'
        chain += f'options = ["yes", "no"]\nshow_if = {{ {show_if} }}\n'
    for at in range(0, 400, 5):
        names = json.dumps([f"q{each}" for each in range(at, at + 5)])
        chain += f'[[pages]]\nid = "p{at}"\nat = "end"\nquestions = {names}\n'
    faults = problems(tmp_path, {}, chain)
    assert len(faults) == found
    assert all("q399" in fault and "such an answer to 'q0'" in fault for fault in faults)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[a]: https://example.org/" + "y" * 10_000 + "\n\n" + "[a] " * 3_000, "addresses"),
        ('[a]: https://example.org/ "' + "y" * 10_000 + '"\n\n' + "![a] " * 3_000, "addresses"),
        (("|a" * 200 + "\n" + "|-" * 200 + "\n" + "b\n" * 100 + "\n") * 90, "table cells"),
    ],
    ids=["address", "title", "short rows"],
)
def test_a_text_that_multiplies_is_refused(tmp_path, text, fault):
    page = f'[[pages]]\nid = "long"\nat = "end"\ntext = {json.dumps(text)}'
    study = load_study(designs_study(tmp_path, append=page, rendered=False))
    with pytest.raises(UserError, match=rf"pages\[long\] has .*{fault}"):
        named_files(study)
