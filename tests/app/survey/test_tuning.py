"""The internals of Streamlit that we lean on.

A patch of a name that Streamlit no longer reads would change nothing, and say nothing.
"""

import inspect
import re
from pathlib import Path

from streamlit import config
from streamlit.runtime import app_session, runtime

from rightreason.app.survey import assets, tuning


def test_streamlit_reads_what_is_patched(monkeypatch):
    for owner, name in (
        (config, "get_options_for_section"),
        (runtime, "MESSAGE_FLUSH_INTERVAL_SECS"),
    ):
        monkeypatch.setattr(owner, name, getattr(owner, name))
    tuning.tune_streamlit()

    loop = runtime.Runtime._loop_coroutine
    assert "asyncio.sleep(MESSAGE_FLUSH_INTERVAL_SECS)" in inspect.getsource(loop)
    assert loop.__globals__["MESSAGE_FLUSH_INTERVAL_SECS"] == tuning.FLUSH_SECONDS

    for _ in range(2):
        app_session._populate_theme_msg(app_session.CustomThemeConfig())
    assert config.get_options_for_section.cache_info().hits >= 1


def test_every_script_that_streamlits_front_end_imports_is_served():
    files, script = assets.files(), assets.streamlit_script()
    code = files[f"/{script}"].read_text(encoding="utf-8")
    imported = set(re.findall(r"[\"`]\./([\w.-]+\.js)[\"`]", code))
    assert len(imported) > 20
    assert {f"/{Path(script).parent}/{name}" for name in imported} <= files.keys()
    theirs = (path for path in files.values() if path.is_relative_to(assets.STREAMLITS))
    assert any(b"TERMINATE_WEBSOCKET_CONNECTION" in path.read_bytes() for path in theirs)
