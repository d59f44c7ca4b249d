"""Fitting the process, and Streamlit, to a thousand sessions."""

import gc
import logging
import sys
import threading
import time
from contextlib import suppress
from functools import cache

from streamlit import config
from streamlit.runtime import runtime
from streamlit.web.server.starlette import starlette_websocket

from rightreason.db.fieldwork.versions import Version

_logger = logging.getLogger("rightreason.survey")

# A socket, the three of the event loop that Streamlit opens for it, and a clip's download.
FILES_PER_SOCKET = 5
SPARE_FILES = 200
FLUSH_SECONDS = 0.05
# A thousand people's pages in a study of the usual length.
PAGES_AHEAD = 40_000


def tune() -> None:
    # The thread that holds the write lock waits this long for the interpreter after each query.
    sys.setswitchinterval(0.0005)
    # By default the collector walks every session every few seconds.
    gc.set_threshold(20_000, 20, 20)
    tune_streamlit()


def tune_streamlit() -> None:
    # Streamlit reads all its options six times a run, to find a theme that never changes.
    config.get_options_for_section = cache(config.get_options_for_section)
    # It also visits every session, by default 200 times a second, to find what to send.
    vars(runtime)["MESSAGE_FLUSH_INTERVAL_SECS"] = FLUSH_SECONDS
    logging.getLogger(starlette_websocket.__name__).addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    """Streamlit reports as a fault a reply that was on its way when the socket was closed."""
    return not (record.exc_info and "after sending 'websocket.close'" in str(record.exc_info[1]))


def plan_ahead(version: Version, people: int) -> None:
    """Work out the first people's pages while the server is idle, not when they all arrive."""
    arms = version.study.arm_names

    def plan() -> None:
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
