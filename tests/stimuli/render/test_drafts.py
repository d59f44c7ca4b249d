"""`render --draft`: something to look at, which can never be fielded."""

import asyncio
import shutil
from functools import partial

import pytest

import rightreason
from rightreason.app.survey.server import load_rendered
from rightreason.study.errors import UserError
from rightreason.study.manifest import DRAFT, current_draft
from support.games.clock_study import clock_study
from support.servers import Server, fetch
from support.studies import edit_study, fake_render
from support.survey.client import Client

TRIALS = '{ id = "trial", pair = "pair" }'
MORE = '{ id = "trial", pair = "pair", count = 3 }, { id = "b", pair = "pair" }, { id = "c", pair = "pair" }'  # noqa: E501


def drafted(folder):
    return current_draft(folder, rightreason.load_study(folder))


@pytest.fixture(scope="module")
def draft(tmp_path_factory):
    """Its agents are twins, so no measurement could give them a key."""
    folder = clock_study(tmp_path_factory.mktemp("draft"), "steady", "twin")
    edit_study(folder, {TRIALS: MORE, "seconds = 3": "seconds = 20"})
    rightreason.render_study(folder, draft=True)
    return folder


@pytest.fixture
def copy(draft, tmp_path):
    return shutil.copytree(draft, tmp_path / "copy")


def test_two_short_trials_stand_in_for_all_and_nothing_is_measured(draft):
    manifest = drafted(draft)
    assert list(manifest.trials) == ["trial-1", "trial-2", "trial-3", "b", "c"]
    assert [clip.seconds for clip in manifest.clips.values() if clip.origin] == [3] * 4
    assert manifest.draft and not manifest.measurements and not (draft / "clips").exists()


@pytest.mark.parametrize("is_copied_over", [False, True])
def test_nothing_fields_a_draft(copy, is_copied_over):
    if is_copied_over:
        shutil.copytree(copy / DRAFT / "clips", copy / "clips")
    for command in (
        load_rendered,
        rightreason.freeze,
        partial(rightreason.deploy, domain="study.example.org", out=copy.parent / "bundle"),
        partial(rightreason.simulate, participants=2),
    ):
        with pytest.raises(UserError, match="has only a draft"):
            command(copy)


def test_real_clips_are_left_alone_and_preview_takes_the_newer(copy):
    real = fake_render(copy)
    files = {path: path.read_bytes() for path in (copy / "clips").iterdir()}
    assert drafted(copy) is None
    rightreason.render_study(copy, draft=True)
    assert drafted(copy).draft and load_rendered(copy)[1] == real
    assert {path: path.read_bytes() for path in (copy / "clips").iterdir()} == files


def test_a_draft_of_other_settings_is_not_shown_and_is_cleared_away(copy):
    edit_study(copy, {"seconds = 20": "seconds = 1"})
    assert drafted(copy) is None
    manifest = rightreason.render_study(copy, draft=True).manifest
    kept = {path.name for path in (copy / DRAFT / "clips").iterdir()}
    assert kept == {*manifest.clips, "manifest.json"}


def test_preview_serves_its_clips_and_marks_every_page(draft):
    async def pages(url):
        client = await Client(url).start()
        seen = [client.view["html"]]
        while not client.finished:
            await client.advance(1)
            seen.append(client.view["html"])
        await client.close()
        return seen

    with Server(draft, command="preview") as server:
        url = server.url.partition("?")[0]
        seen = asyncio.run(pages(url))
        assert {fetch(f"{url}clips/{name}").status for name in drafted(draft).clips} == {200}
    assert len(seen) > 5 and all("<strong>Draft.</strong>" in page for page in seen)


def test_edits_that_could_never_be_balanced_are_drafted_all_the_same(tmp_path):
    (tmp_path / "study.toml").write_text("""
        title = "Edits"
        consent = { text = "Fine?" }
        clips = { seconds = 1, zoom = 1 }
        trials = [{ id = "t", agent = "road-control-1", edits = ["remove-signal"], count = 4 }]
        blocks = [{ name = "b", questions = ["q"] }]
        [[questions]]
        id = "q"
        kind = "single"
        role = "judgement"
        text = "Will it cope?"
        options = ["copes", "fails"]
    """)
    rightreason.render_study(tmp_path, draft=True)
    assert [trial.key for trial in drafted(tmp_path).trials.values()] == ["copes"] * 4
