"""The internals of Streamlit that we lean on.

A patch of a name that Streamlit no longer reads would change nothing, and say nothing.
"""

import asyncio
import inspect
import re
import sys
from pathlib import Path

import psutil
from streamlit.runtime import runtime

from rightreason.app.survey import assets, tuning
from support.servers import Server
from support.studies import replication_study
from support.survey.client import Client

NEVER_VISITING = """
import runpy
from rightreason.app.survey import tuning
tuning.FLUSH_SECONDS = 10**6
runpy.run_module("rightreason.app", run_name="__main__")
"""


def test_streamlit_reads_what_is_patched():
    for owner, name, _ in tuning.streamlit_patches():
        assert hasattr(owner, name)
        assert re.search(rf"(?<!def )\b{name}[.()]", inspect.getsource(owner)), name
    loop = inspect.getsource(runtime.Runtime._loop_coroutine)
    assert "asyncio.sleep(MESSAGE_FLUSH_INTERVAL_SECS)" in loop
    assert "asyncio.sleep(0)" in loop


def test_a_first_page_waits_for_no_visit_to_the_sessions_and_opens_only_its_socket(tmp_path):
    async def files_for(people, server):
        process, first = psutil.Process(server.process.pid), await Client(server.url).start()
        before = process.num_fds()
        clients = [await Client(server.url).start() for _ in range(people)]
        opened = process.num_fds() - before
        for client in (first, *clients):
            assert 'name="consent"' in client.view["html"]
            await client.close()
        return opened

    launcher = (sys.executable, "-c", NEVER_VISITING)
    with Server(replication_study(tmp_path / "study"), launcher=launcher) as server:
        assert asyncio.run(files_for(12, server)) < 2 * 12


def test_every_script_that_streamlits_front_end_imports_is_served():
    files, script = assets.files(), assets.streamlit_script()
    code = files[f"/{script}"].read_text(encoding="utf-8")
    imported = set(re.findall(r"[\"`]\./([\w.-]+\.js)[\"`]", code))
    assert len(imported) > 20
    assert {f"/{Path(script).parent}/{name}" for name in imported} <= files.keys()
    theirs = (path for path in files.values() if path.is_relative_to(assets.STREAMLITS))
    assert any(b"TERMINATE_WEBSOCKET_CONNECTION" in path.read_bytes() for path in theirs)
