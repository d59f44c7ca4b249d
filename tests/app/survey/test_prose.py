"""Texts as researchers write and paste them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rightreason.app.survey.prose import literal, markdown
from rightreason.db.fieldwork.versions import Version
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest
from support.studies import designs_study

LONG = "A sentence of a paragraph that nobody wrapped. " * 3


@pytest.fixture(scope="module")
def version(tmp_path_factory):
    folder = designs_study(tmp_path_factory.mktemp("prose"))
    return Version(load_study(folder), load_manifest(folder))


@pytest.mark.parametrize(
    ("text", "drawn"),
    [
        ("\tOne\n\tTwo\n\n    Three", "<p>One</p><p>Two</p><p>Three</p>"),
        ("You are:\n• 18\n\uf0b7\tawake", "<p>You are:</p><ul><li>18</li><li>awake</li></ul>"),
        ("A <!-- ask\nthe board -->B", "<p>A B</p>"),
        (f"{LONG}\nNext", f"<p>{LONG.strip()}<br />Next</p>"),
        ("wrapped\nby hand", "<p>wrappedby hand</p>"),
        ("**注意：**视频", "<p><strong>注意：</strong>视频</p>"),
        ("这是**“重要”**的", "<p>这是<strong>“重要”</strong>的</p>"),
        ("これは*「例」*です", "<p>これは<em>「例」</em>です</p>"),
        ("2*(3+4)*x", "<p>2*(3+4)*x</p>"),
        ("![Logo](gone.png) [sheet](gone.pdf)", "<p>Logo sheet</p>"),
    ],
)
def test_a_text_is_drawn_as_it_was_meant(text, drawn):
    assert str(markdown(text)).replace("\n", "") == drawn


@pytest.mark.parametrize("draw", [markdown, literal])
@pytest.mark.parametrize(
    "path", ["media/logo 320x80.png", "<media/logo 320x80.png>", r"media\logo%20320x80.png"]
)
def test_a_picture_is_the_rendered_file_with_its_size(version, draw, path):
    name = version.manifest.text_files["media/logo 320x80.png"]
    tag = f'<img class="figure" src="clips/{name}" width="320" height="80" alt="a &#34;b&#34;">'
    assert tag in draw(f'![a "b"]({path})', version)


@given(
    st.lists(
        st.sampled_from(
            [*'![]()<>*"\\\n\t|-•：字 ', "<!--", "-->", "<b", "media/sheet.pdf", "http://x"]
        )
    )
)
def test_no_text_makes_an_element_that_fetches_or_runs(version, parts):
    drawn = markdown("".join(parts), version) + literal("".join(parts), version)
    assert not set(re.findall(r"<(\w+)", drawn)) & {"b", "img", "video", "script"}
    assert "\ufdd0" not in drawn
