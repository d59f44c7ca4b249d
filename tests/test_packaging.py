"""The wheel, and the tutorial followed from it in a folder that holds a user's own `app.py`."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from support.browser import browser, page  # noqa: F401
from support.manual import ROOT
from support.participant import step_of, take_survey
from support.rendering import QUICK_MEASURE
from support.servers import Server
from support.studies import edit_study

FOLDERS = ("analysis", "api", "app", "db", "stimuli", "study")
EXPORT = "Submission id,Participant id,Status\ns1,me,AWAITING REVIEW\n"


def files_on_disk():
    found = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return [p.relative_to(ROOT) for p in found if p.is_file() and "__pycache__" not in p.parts]


def installed(path):
    return path.relative_to("api") if path.is_relative_to("api") else path


def test_every_package_on_disk_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    sources = [path for path in files_on_disk() if path.name == "__init__.py"]
    assert set(listed) == {".".join(["rightreason", *installed(p).parent.parts]) for p in sources}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the wheel unpacked in it."""
    folder = tmp_path_factory.mktemp("wheel")
    source = folder / "source"
    for path in [*files_on_disk(), "pyproject.toml", "README.md", "LICENSE"]:
        (source / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, source / path)
    build = ["-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "--no-index", source]
    subprocess.run([sys.executable, *build], cwd=folder, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_holds_every_file(site):
    package = site / "rightreason"
    packed = {path.relative_to(package) for path in package.rglob("*") if path.is_file()}
    assert packed == set(map(installed, files_on_disk()))


@pytest.fixture
def home(site, reference, tmp_path, monkeypatch):
    for name in FOLDERS:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module was imported')")
    shutil.copy(reference / "baby-a3c/breakout.80.tar", tmp_path / "model.80.tar")
    (tmp_path / "prolific_export.csv").write_text(EXPORT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    script = "import rightreason as r; print(r.__version__, r.analyze.__code__.co_filename)"
    assert str(site) in subprocess.check_output([sys.executable, "-c", script], text=True)
    return tmp_path


def test_a_newcomer_follows_the_tutorial(home, page, cli):  # noqa: F811
    tutorial = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    (recruiter,) = re.findall(r"```toml\n(.*?)\n```", tutorial, re.S)
    changes = {'[recruiter]\nkind = "none"': recruiter}
    quicker = {"seconds = 20": "seconds = 1", 'kind = "cue"': QUICK_MEASURE}
    with ExitStack() as servers:
        for line in re.findall(r"^rightreason (\w+ my-.*|agents .*)$", tutorial, re.M):
            command, *arguments = shlex.split(line)
            if command in ("preview", "serve", "monitor"):
                url = servers.enter_context(Server(*arguments, command=command)).url
            else:
                cli(command, *arguments)
            if command == "init":
                edit_study(home / "my-study", changes | quicker)
            elif command == "preview":
                page.goto(url)
                assert step_of(page) is not None
            elif command == "serve":
                page.goto(f"{url}?PROLIFIC_PID=me")
                assert take_survey(page) == "C1ABCDEF"
            elif command == "monitor":
                page.goto(url)
                expect(page.get_by_text("Completed").first).to_be_visible()

    named = re.findall(r"`((?:my-\w+|to-pay|explained)/[\w/.-]+)`", tutorial)
    assert len(named) == 8 and [name for name in named if not (home / name).is_file()] == []
    assert (home / "to-pay/approve.txt").read_text() == "me\n"
    results = json.loads((home / "my-study/report/results.json").read_text(encoding="utf-8"))
    assert (results["simulated"], results["analysed"]) == (False, 1)
    assert results["preregistration"]

    manifest = json.loads((home / "my-demo/clips/manifest.json").read_text(encoding="utf-8"))
    shares = {name: views["saliency"]["actor"] for name, views in manifest["cue_shares"].items()}
    assert shares["breakout-overfit-1"] > 0.8 and shares["breakout-control-1"] < 0.1
