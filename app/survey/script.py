"""The Streamlit script: one component, and one run for each page.

The component holds the browser's latest message as its state, and gets the reply as its data.
Streamlit's own widgets would read labels as Markdown, and show words that a study cannot replace.
Its version is pinned because `tuning.py` and the style sheet reach into its internals.
"""

import json
import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import streamlit as st

from rightreason.app.survey.drawing import TEMPLATES
from rightreason.app.survey.exchange import Exchange, Reply

_logger = logging.getLogger("rightreason.survey")
KEY = "page"


@cache
def _component() -> Any:
    code = (TEMPLATES / "component.js").read_text(encoding="utf-8")
    return st.components.v2.component("survey", js=code, isolate_styles=False)


def run(exchange: Exchange, heard: Callable[[str, bool], None] = lambda token, ended: None) -> None:
    """`heard` is told whose token this socket holds, and whether they have reached an ending."""
    message = st.session_state.get(KEY, {}).get("message")
    reply = _reply(exchange, message) if isinstance(message, dict) else None
    if reply and "step" in reply:
        heard(message["token"], reply.get("ended", False))
    # As bytes, because Streamlit loads pandas to look for tables in anything else.
    data = json.dumps(reply).encode() if reply else None
    state = _component()(key=KEY, data=data, on_message_change=lambda: None)
    # A session that is new after a restart learns of the message only from the component.
    if message is None and state.get("message") is not None:
        st.rerun()


def _reply(exchange: Exchange, message: dict[str, Any]) -> Reply:
    # A message that is repeated because we were slow gets the reply that it earned the first time.
    last = st.session_state.get("reply")
    if last and last["id"] == message.get("id"):
        return last
    try:
        reply = exchange.reply(message)
    except Exception:
        # Streamlit would put an error in place of the page, and with it the participant's answers.
        _logger.exception("A participant's page failed.")
        reply = exchange.fault()
    st.session_state["reply"] = reply = {**reply, "id": message.get("id")}
    return reply
