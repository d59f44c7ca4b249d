"""The docs against the product: the public surface, every command line, and every link."""

import inspect
import re
import shlex
from pathlib import Path
from pkgutil import resolve_name

import pytest

import rightreason
from rightreason.analysis.planning.preregistration import Preregistration
from rightreason.db.schema import REVISIONS
from rightreason.stimuli.agents.card import AgentCard
from rightreason.study.manifest import Manifest
from rightreason.study.spec.study import Study
from support.manual import COMMANDS, ROOT
from support.servers import Server, fetch
from support.studies import replication_study

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}
REFERENCE = TEXTS[ROOT / "docs/reference.md"]
CODE_BLOCK = re.compile(r"^```.*?^```", re.M | re.S)


def section(title):
    return REFERENCE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


NAMES = re.findall(
    r"^([a-z]+(?:\.\w+)+)(?:\((.*?)\))?$", section("Functions and classes"), re.M | re.S
)


def test_the_reference_lists_exactly_the_commands_and_their_flags():
    rows = re.findall(r"^\| `([a-z ]+?)(?: [A-Z\[].*?)?` \|(.*)\|$", section("Commands"), re.M)
    listed = {name: set(re.findall(r"--[\w-]+", flags)) for name, flags in rows}
    real = {
        name: {flag for p in command.params for flag in p.opts + p.secondary_opts if "--" in flag}
        for name, command in COMMANDS.items()
    }
    assert listed == real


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
    paths = {re.sub(r"(\.[A-Z]\w*)\..*", r"\1", name) for name, _ in NAMES}
    listed = {path.rpartition(".")[2]: resolve_name(f"rightreason.{path}") for path in paths}
    assert {name: getattr(rightreason, name) for name in rightreason.__all__} == listed


def test_the_other_pages_name_only_listed_functions():
    listed = {name for name, _ in NAMES}
    for page, text in TEXTS.items():
        named = set(re.findall(r"`rightreason\.(\w+(?:\.\w+){2,})", text))
        for module, imported in re.findall(r"^from rightreason\.(\S+) import (.+)", text, re.M):
            named |= {f"{module}.{name}" for name in imported.split(", ")}
        unlisted = {name for name in named if not any(n.startswith(name) for n in listed)}
        assert not unlisted, page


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
        example = command.help.partition("Example: rightreason ")[2].partition(" > ")[0]
        yield pytest.param(example, id=f"{name} --help")


def code_in(text):
    yield from CODE_BLOCK.findall(text)
    yield from re.findall(r"^    \S.*", text, re.M)
    yield from re.findall(r"`(rightreason [^`]* --[^`]*)`", text.replace("COMMAND --help", ""))


@pytest.mark.parametrize("line", list(command_lines()))
def test_a_command_in_the_docs_is_accepted(line):
    words = shlex.split(line, comments=True)
    length = 1 if words[0] in COMMANDS else 2
    name = " ".join(words[:length])
    assert COMMANDS[name].make_context(name, words[length:]).args == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXTS[page]):
        path = Path(page.parent / target if target else page).resolve()
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", CODE_BLOCK.sub("", TEXTS[path]), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in TEXTS[ROOT / "README.md"] for page in PAGES[2:])
