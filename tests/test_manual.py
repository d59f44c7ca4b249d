"""The docs against the product: the public surface, every command line, and every link."""

import inspect
import json
import re
import shlex
from pathlib import Path
from pkgutil import resolve_name

import pytest
from PIL import Image

import rightreason
from generators.commands import COMMANDS
from generators.pages import generated
from generators.python_names import LISTED, with_new_names
from rightreason.analysis.planning.preregistration import Preregistration
from rightreason.db.connection.schema import REVISIONS
from rightreason.stimuli.agents.card import AgentCard
from rightreason.study.manifest import Manifest
from rightreason.study.spec.study import Study
from rightreason.study.templates import template_names
from support.manual import ROOT, TaskPage, run_here
from support.servers import Server, fetch
from support.studies import edit_study, replication_study

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}
REFERENCE = TEXTS[ROOT / "docs/reference.md"]
CODE_BLOCK = re.compile(r"^```.*?^```", re.M | re.S)


def section(title):
    return REFERENCE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


NAMES = LISTED.findall(section("Functions and classes"))
TASKS = ("repeat-the-paper", "study-my-agent", "choose-a-design", "go-live", "read-my-results")


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in generated().items() if path.read_text("utf-8") != text]
    assert not stale, "Run: make reference"


def test_regenerating_lists_a_new_public_name():
    line = "prolific_set_places(folder, total, confirm, *, study_id)\n"
    assert line in REFERENCE
    restored = with_new_names(REFERENCE.replace(line, ""))
    assert sorted(restored.splitlines()) == sorted(REFERENCE.splitlines())


def test_the_task_pages_take_under_half_an_hour_to_read():
    """At 150 words a minute, code and tables included."""
    assert sum(len(TaskPage(name).text.split()) for name in TASKS) < 4_500


def test_a_design_is_chosen_and_sized(tmp_path, monkeypatch):
    """test_packaging.py and test_own_study.py follow the other task pages."""
    monkeypatch.chdir(tmp_path)
    page = TaskPage("choose-a-design")
    listing, init, check, power = page.lines
    assert "controlled" in run_here(listing)
    assert set(re.findall(r"^\| `(.*?)`", page.text, re.M)) == set(template_names())
    run_here(init)
    (contrast,) = page.blocks("toml")
    text = Path("my-study/study.toml").read_text(encoding="utf-8")
    edit_study("my-study", {re.search(r"\[\[analysis.contrasts.*?\n\n", text, re.S)[0]: contrast})
    run_here(check)
    run_here(f"{power} --runs 100")
    sized = json.loads(Path("my-study/power/power.json").read_text(encoding="utf-8"))
    assert sized["contrasts"][0]["per_arm"] > 0 and page.missing_files() == []


@pytest.mark.parametrize(("name", "arguments"), NAMES, ids=[name for name, _ in NAMES])
def test_a_listed_name_exists_and_takes_its_arguments_in_order(name, arguments):
    found = resolve_name(f"rightreason.{name}")
    assert callable(found)
    if arguments:
        in_order, _, by_keyword = (re.findall(r"\w+", part) for part in arguments.partition("*"))
        signature = inspect.signature(found)
        given = signature.bind(*in_order, **{each: each for each in by_keyword}).arguments
        assert all(parameter == value for parameter, value in given.items())


def test_the_package_offers_exactly_the_listed_names():
    assert set(rightreason.__all__) == {name.partition(".")[0] for name, _ in NAMES}


def test_the_manual_shows_one_path_to_each_name():
    for page, text in TEXTS.items():
        assert not re.search(r"rightreason\.(app|analysis|db|stimuli|study)\.\w", text), page
        imported = re.findall(r"^from rightreason import (.+)", text, re.M)
        assert set(re.findall(r"\w+", " ".join(imported))) <= set(rightreason.__all__), page


@pytest.mark.parametrize("path", Path(__file__).with_name("released_paths.txt").read_text().split())
def test_a_path_that_an_earlier_manual_showed_still_leads_to_its_name(path):
    module, _, name = path.rpartition(".")
    assert resolve_name(f"rightreason.{module}:{name}") is getattr(rightreason, name)


def test_the_listed_routes_answer(tmp_path):
    folder = replication_study(tmp_path / "study")
    clip = next(folder.glob("clips/*.mp4")).name
    routes = re.findall(r"^\| `/(.*?)`", section("Routes"), re.M)
    with Server(folder) as server:
        assert [fetch(server.url + path.format(name=clip)).status for path in routes] == [200] * 3


def test_the_listed_versions_are_those_written():
    listed = dict(re.findall(r"^\| `(.*?)`.*? \| (\d+) \|", section("Formats"), re.M))
    assert listed["responses.db"] == REVISIONS[-1]
    for file, model, key in (
        ("study.toml", Study, "format"),
        ("clips/manifest.json", Manifest, "format"),
        ("card.json", AgentCard, "format_version"),
        ("preregistration.json", Preregistration, "format"),
    ):
        assert int(listed[file]) == model.model_fields[key].default


def command_lines():
    for page, text in TEXTS.items():
        for line in re.findall(r"^ *rightreason ([a-z].*)$", "\n".join(code_in(text)), re.M):
            yield pytest.param(line, id=f"{page.name}: {line[:40]}")
    for name, command in COMMANDS.items():
        example = command.help.partition("Example: rightreason ")[2]
        yield pytest.param(example, id=f"{name} --help")


def code_in(text):
    yield from CODE_BLOCK.findall(text)
    yield from re.findall(r"^    \S.*", text, re.M)
    yield from re.findall(r"`(rightreason [^`]* --[^`]*)`", text.replace("COMMAND --help", ""))


@pytest.mark.parametrize("line", list(command_lines()))
def test_a_command_in_the_docs_is_accepted(line):
    words = shlex.split(line.partition(" > ")[0], comments=True)
    length = 1 if words[0] in COMMANDS else 2
    name = " ".join(words[:length])
    assert COMMANDS[name].make_context(name, words[length:]).args == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", CODE_BLOCK.sub("", TEXTS[page]))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = Path(page.parent / target if target else page).resolve()
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", CODE_BLOCK.sub("", TEXTS[path]), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{target}#{anchor}"


def test_no_heading_begins_with_a_digit():
    """Its id would be no valid CSS selector."""
    for page, text in TEXTS.items():
        assert not re.search(r"^#+ \d", CODE_BLOCK.sub("", text), re.M), page


def test_the_index_lists_every_page_and_the_readme_every_task():
    docs = ROOT / "docs"
    linked = set(re.findall(r"\]\((.*?)\)", TEXTS[docs / "index.md"])) | {"index.md"}
    assert {page.relative_to(docs).as_posix() for page in PAGES[2:]} <= linked
    assert all(f"(docs/{name}.md)" in TEXTS[ROOT / "README.md"] for name in TASKS)


def test_the_readme_quotes_its_figures_from_the_evidence():
    rows = re.findall(r"^\| (.*) \| \[.*\((docs/evidence/.*?)#", TEXTS[ROOT / "README.md"], re.M)
    assert rows
    for claim, page in rows:
        numbers = re.compile(r"\d+(?:[.,]\d+)*")
        assert set(numbers.findall(claim)) <= set(numbers.findall(TEXTS[ROOT / page])), claim


def test_the_readmes_animation_is_small_and_moves():
    path = ROOT / re.search(r'<img src="(.*?)"', TEXTS[ROOT / "README.md"])[1]
    with Image.open(path) as animation:
        assert animation.n_frames > 20 and path.stat().st_size < 600_000
