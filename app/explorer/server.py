"""The explorer on its own, without a study."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import streamlit as st

from rightreason.app.explorer.form import MOST_AGENTS, portable
from rightreason.app.explorer.page import TEMPLATES, show
from rightreason.app.monitor.private import host_privately
from rightreason.stimuli.agents.card import find_agent
from rightreason.stimuli.own_code import FileFunction, split_function
from rightreason.study.errors import UserError


def explore(
    agents: Sequence[str | Path] = (),
    host: str = "127.0.0.1",
    port: int = 8504,
    *,
    announce: Callable[[str], None] = print,
) -> None:
    """Serve the explorer until the process is interrupted.

    Args:
        agents: Those chosen to begin with. It runs no Python file but one named here.
        host: The address to listen on.
        port: The port.
        announce: Is told the address.

    Returns:
        Nothing.

    Example:
        >>> rightreason.explore(["pong-expert"], port=8504)
    """
    if len(agents) > MOST_AGENTS:
        raise UserError(f"The explorer shows at most {MOST_AGENTS} agents at once. Name fewer.")
    for agent in agents:
        if own := split_function(str(agent)):
            FileFunction.read(Path(own[0]), own[1])
        else:
            find_agent(agent)
    names = [portable(str(agent)) for agent in agents]
    host_privately(partial(_script, names), host, port, announce=announce)


def _script(agents: list[str]) -> None:
    st.set_page_config(page_title="Explorer · rightreason")
    st.html(TEMPLATES / "alone.html")
    show(agents=agents)
