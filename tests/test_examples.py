"""Every public name documents its arguments and its result, with an example that runs."""

import doctest
import inspect
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
from PIL import Image

import rightreason
from rightreason.app import demo
from rightreason.app.prolific import settling, transport
from rightreason.db.connection.database import Database
from support.fieldwork import field_of, finished
from support.prolific import TOKEN, MockProlific
from support.servers import Server, answers, wait_until
from support.studies import fake_render, fill_gaps, own_videos_study, replication_study
from support.survey.browser import free_port

PUBLIC = {name: getattr(rightreason, name) for name in rightreason.__all__}
PUBLIC |= {
    "from_policy": rightreason.Agent.from_policy,
    "from_episodes": rightreason.Agent.from_episodes,
    "from_gymnasium": rightreason.Agent.from_gymnasium,
    "play": rightreason.Episode.play,
}
SERVERS = ("serve", "preview", "monitor", "explore")
PICTURE_STUDY = """
title = "Pictures"
consent = { text = "Fine?", version = "1" }
trials = [{ id = "one", stimuli = [{ file = "one.png" }] }]
blocks = [{ name = "only", questions = ["what"] }]
questions = [{ id = "what", kind = "text", text = "What is it?" }]
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The studies and files that the examples name."""
    home = tmp_path_factory.mktemp("examples")
    rightreason.simulate(study := fill_gaps(replication_study(home / "my-study")), 12)
    sheet = rightreason.write_coding_sheet(study, home / "first.csv", simulated=True)
    for coder in ("first", "second"):
        sheet.assign(codes="ball").to_csv(home / f"{coder}.csv", index=False)
    replication_study(home / "class-study", replace={'kind = "none"': 'kind = "classroom"'})
    paid = own_videos_study(home / "paid-study", append="[payment]\nbase = 1.15")
    with Database.open(paid, bulk=True) as database:
        finished(field_of(database), "ann")
    (home / "picture-study").mkdir()
    (home / "picture-study/study.toml").write_text(PICTURE_STUDY)
    Image.new("RGB", (8, 8)).save(home / "picture-study/one.png")
    return home


@pytest.fixture
def home(original, reference, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "home"))
    shutil.copy(reference / "baby-a3c/breakout.80.tar", "model.80.tar")


@pytest.mark.parametrize("name", PUBLIC)
def test_arguments_and_results_are_documented(name):
    text = inspect.getdoc(PUBLIC[name])
    assert ">>> " in text
    if inspect.isroutine(PUBLIC[name]):
        named = set(re.findall(r"\w+", text))
        assert set(inspect.signature(PUBLIC[name]).parameters) - {"self", "progress"} <= named
        assert "Returns:" in text


# test_go_live.py has a server for the example of `fetch`.
@pytest.mark.parametrize("name", [name for name in PUBLIC if name not in (*SERVERS, "fetch")])
def test_an_example_prints_what_it_says(name, home, monkeypatch):
    text = inspect.getdoc(PUBLIC[name])
    # The packaging test renders the demo for real.
    monkeypatch.setattr(demo, "render_study", lambda folder, **_: fake_render(folder))
    with ExitStack() as servers:
        if "prolific" in PUBLIC[name].__module__:
            monkeypatch.setenv(
                transport.ADDRESS_VARIABLE, servers.enter_context(MockProlific()).url
            )
            monkeypatch.setenv(transport.TOKEN_VARIABLE, TOKEN)
            monkeypatch.setattr(settling, "POLL_SECONDS", 0)
        if name == "doctor":
            text = text.replace(":8501", f":{servers.enter_context(Server('my-study')).port}")
        test = doctest.DocTestParser().get_doctest(text, {"rightreason": rightreason}, name, "", 0)
        failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted and not failed


@pytest.mark.parametrize("name", SERVERS)
def test_a_servers_example_serves(name, home):
    (example,) = doctest.DocTestParser().get_examples(inspect.getdoc(PUBLIC[name]))
    code = re.sub(r"port=\d+", f"port={(port := free_port())}", example.source)
    with subprocess.Popen([sys.executable, "-c", f"import rightreason\n{code}"]) as server:
        try:
            wait_until(lambda: answers(f"http://127.0.0.1:{port}/") or server.poll() is not None)
            assert server.poll() is None
        finally:
            server.kill()


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, rightreason as r; print(r.__version__, {'torch', 'numpy'} & {*sys.modules})"
    assert re.fullmatch(
        r"[\d.]+ set\(\)\n", subprocess.check_output([sys.executable, "-c", code], text=True)
    )
