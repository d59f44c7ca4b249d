"""A translated study's clips hold no English, and no boxes in place of letters."""

import tomllib

import numpy as np
import pytest
from PIL import ImageDraw

from rightreason.stimuli.explanations.labels import missing_entry, translated
from rightreason.stimuli.render.check import check_study
from rightreason.stimuli.render.pipeline import render_study
from rightreason.stimuli.video.fonts import drawable, font_for
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest, save_manifest, verify_clips
from support.studies import edit_study

STUDY = """
title = "Wiese"
language = "{language}"
consent.text = "Ja?"
blocks = [{{ name = "b", questions = ["q"], rotate = ["bars", "map", "twins"] }}]
questions = [{{ id = "q", kind = "likert", text = "Gut?", labels = ["nein", "ja"] }}]
trials = [{{ id = "t", agent = "meadow-apples", count = 3 }}]
views.bars.kind = "action-values"
views.map.method = "jacobian"
views.twins = {{ kind = "counterfactual", edits = ["apple-left-2", "apple-up-2", "apple-down-2"] }}

[clips]
seconds = 2

[clips.labels]
"""
UNKNOWN_LETTER = "\U00013460"
"""A hieroglyph that no usual font has."""


def write(folder, language, labels=None):
    lines = "".join(f'"{name}" = "{text}"\n' for name, text in (labels or {}).items())
    (folder / "study.toml").write_text(STUDY.format(language=language) + lines, encoding="utf-8")
    return folder


def test_the_listed_words_are_all_that_is_drawn(tmp_path, monkeypatch):
    (problem,) = check_study(write(tmp_path, "ru")).problems
    english = tomllib.loads(problem.message.partition("\n")[2])
    assert {"As played", "Value of each action", "up", "fire", "apple down"} <= english.keys()
    with pytest.raises(UserError, match=r"clips\.labels"):
        render_study(tmp_path)

    drawn, draw = set(), ImageDraw.ImageDraw.text

    def watched(self, place, text, *rest):
        drawn.add(text)
        draw(self, place, text, *rest)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", watched)
    monkeypatch.setattr("rightreason.stimuli.render.pipeline.write_contact_sheet", lambda *_: None)
    russian = {name: f"Ж{number}" for number, name in enumerate(english)}
    render_study(write(tmp_path, "ru", russian))
    assert {russian[name] for name in ("As played", "up", "fire", "apple down")} <= drawn
    assert [text for text in drawn if any(each.isascii() and each.isalpha() for each in text)] == []


def test_a_study_that_a_release_rendered_keeps_its_clips(tmp_path):
    edit_study(write(tmp_path, "en-GB"), {"[clips]": '[clips]\ndrawing = "first"'})
    manifest = render_study(tmp_path).manifest
    save_manifest(tmp_path, manifest.model_copy(update={"settings": {}}))
    study = load_study(write(tmp_path, "de"))
    verify_clips(tmp_path, load_manifest(tmp_path), study)
    assert render_study(tmp_path).manifest.clips == manifest.clips


def test_letters_that_no_font_has_are_refused(tmp_path):
    (problem,) = check_study(write(tmp_path, "en", {"up": UNKNOWN_LETTER})).problems
    assert "no font on this machine" in problem.message
    assert drawable(f"a {UNKNOWN_LETTER}") == r"a \U00013460"


@pytest.mark.parametrize("letters", ["äß", "łő", "ЖЯ", "λξ", "אש", "عك"])
def test_letters_beyond_english_are_no_boxes(letters):
    font = font_for(letters, 30)
    shapes = {np.asarray(font.getmask(each)).tobytes() for each in letters + UNKNOWN_LETTER}
    assert len(shapes) == 3


def test_one_entry_serves_a_numbered_label():
    labels = {"action": "Aktion", "action 1": "Bremse"}
    shown = [translated(each, labels) for each in ("action 0", "action 1 +0.5", "action 2 -1")]
    assert shown == ["Aktion 0", "Bremse +0.5", "Aktion 2 -1"]
    needed = [missing_entry(each, labels) for each in ("action 7", "feature 1,2", "x", "左")]
    assert needed == [None, "feature", None, None]
