"""Fitting the process, and Streamlit, to a thousand sessions."""

import asyncio
import gc
import logging
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from types import ModuleType, SimpleNamespace

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime import app_session, runtime
from streamlit.runtime.session_manager import SessionClientDisconnectedError
from streamlit.web.server.starlette import starlette_websocket

from rightreason.app.survey import assets, drawing
from rightreason.db.fieldwork.versions import Version

_logger = logging.getLogger("rightreason.survey")

# A socket, a download and its clip, and the database and its log while a page is saved.
FILES_PER_SOCKET = 5
SPARE_FILES = 200
FLUSH_SECONDS = 0.05
# One mounts the component, and the next answers its first message.
RUNS_TO_FIRST_PAGE = 2
# A thousand people's pages in a study of the usual length.
PAGES_AHEAD = 40_000


def tune() -> None:
    # The thread that holds the write lock waits this long for the interpreter after each query.
    sys.setswitchinterval(0.0005)
    # By default the collector walks every session every few seconds.
    gc.set_threshold(20_000, 20, 20)
    for owner, name, replacement in streamlit_patches():
        setattr(owner, name, replacement)
    logging.getLogger(starlette_websocket.__name__).addFilter(_is_news)


def streamlit_patches() -> list[tuple[object, str, object]]:
    one_loop = _with(asyncio, new_event_loop=cache(asyncio.new_event_loop))
    return [
        # Streamlit reads all its options six times a run, to find a theme that we do not use.
        (app_session, "_populate_theme_msg", lambda *_: None),
        # For each socket it looks on the disk for a sign-in that we do not have,
        (starlette_websocket, "is_xsrf_enabled", cache(starlette_websocket.is_xsrf_enabled)),
        # and opens an event loop that our script never runs.
        (app_session, "asyncio", one_loop),
        (app_session, "_close_script_event_loop", lambda _: None),
        # It visits every session, by default 200 times a second, to find what to send.
        (runtime, "MESSAGE_FLUSH_INTERVAL_SECS", FLUSH_SECONDS),
        (runtime, "asyncio", _with(asyncio, sleep=_sleep_if_any)),
        (app_session.AppSession, "_enqueue_forward_msg", _enqueue),
    ]


def _with(module: ModuleType, **changes: object) -> SimpleNamespace:
    """For one importer, so that the module stays as it is for all others."""
    return SimpleNamespace(**vars(module) | changes)


async def _sleep_if_any(seconds: float) -> None:
    """Streamlit sends one message a turn of the event loop, and a crowd makes the turns long."""
    if seconds:
        await asyncio.sleep(seconds)


def _enqueue(session: app_session.AppSession, message: ForwardMsg) -> None:
    """A first page would wait twice for the visit to every session, so it goes out at once."""
    server = runtime.Runtime.instance()
    session._browser_queue.enqueue(message)
    active = server._session_mgr.get_active_session_info(session.id)
    if active and active.script_run_count < RUNS_TO_FIRST_PAGE:
        with suppress(SessionClientDisconnectedError):
            for each in session.flush_browser_queue():
                server._send_message(active, each)
    else:
        # This is the event loop's own thread, which needs no system call to wake it.
        server._get_async_objs().need_send_data.set()


def _is_news(record: logging.LogRecord) -> bool:
    """Streamlit reports as a fault a reply that was on its way when the socket was closed."""
    return not (record.exc_info and "after sending 'websocket.close'" in str(record.exc_info[1]))


def plan_ahead(version: Version, people: int) -> None:
    """Prepare the first people's scripts and pages while the server is idle, not as they arrive."""
    arms = version.study.arm_names

    def plan() -> None:
        assets.compress_ahead()
        drawing.compile_ahead()
        for number in range(min(people, PAGES_AHEAD // version.length(None))):
            place, arm = divmod(number, len(arms))
            version.page(number, arms[arm], place, version.screening_pages)
            time.sleep(0.005)

    threading.Thread(target=plan, daemon=True).start()


def allow_sockets(wanted: int) -> int:
    """Raise the limit on open files as far as needed or allowed. Returns the sockets that fit."""
    if sys.platform == "win32":
        return wanted
    import resource

    needed = FILES_PER_SOCKET * wanted + SPARE_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    with suppress(ValueError, OSError):
        allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        soft = allowed
    if soft < needed:
        _logger.warning(
            "This process may open only %d files, so newcomers will be asked to wait sooner. "
            "Raise the limit (ulimit -n) to %d.",
            *(soft, needed),
        )
    return max(1, (soft - SPARE_FILES) // FILES_PER_SOCKET)
