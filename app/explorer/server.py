"""The explorer on its own, outside the monitor."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import streamlit as st

from rightreason.app.explorer.form import MOST_AGENTS
from rightreason.app.explorer.page import TEMPLATES, show
from rightreason.app.hosting.private import host_privately
from rightreason.stimuli.agents.card import bundled_names, find_agent
from rightreason.stimuli.own_code import FileFunction, split_function
from rightreason.study.errors import UserError
from rightreason.study.load import STUDY_FILE, load_study, named_path


def explore(
    agents: Sequence[str | Path] = (),
    host: str = "127.0.0.1",
    port: int = 8504,
    *,
    study: str | Path | None = None,
    announce: Callable[[str], None] = print,
) -> None:
    """Serve the explorer until the process is interrupted.

    Args:
        agents: Those chosen to begin with. It runs no Python file but one named here.
        host: The address to listen on.
        port: The port.
        study: The folder of the study that the copied lines are for. By default the working
            directory's, or else the one that holds the agents.
        announce: Is told the address.

    Returns:
        Nothing.

    Example:
        >>> rightreason.explore(["pong-expert"], port=8504)
    """
    if len(agents) > MOST_AGENTS:
        raise UserError(f"The explorer shows at most {MOST_AGENTS} agents at once. Name fewer.")
    for agent in agents:
        if function := split_function(str(agent)):
            FileFunction.read(Path(function[0]), function[1])
        else:
            find_agent(agent)
    names = [
        name if name in bundled_names() else str(named_path(Path(), name).absolute())
        for name in map(str, agents)
    ]
    folder = Path(study).absolute() if study else study_of(names)
    if folder:
        load_study(folder)
    script = partial(_script, folder or Path.cwd(), names, folder is not None)
    host_privately(script, host, port, announce=announce)


def study_of(agents: Sequence[str]) -> Path | None:
    """The folder of the study here, or else of the nearest that holds one of these agents."""
    paths = [Path(agent).resolve() for agent in agents if agent not in bundled_names()]
    folders = [Path.cwd(), *(folder for path in paths for folder in path.parents)]
    return next((folder for folder in folders if (folder / STUDY_FILE).is_file()), None)


def _script(folder: Path, agents: list[str], has_study: bool) -> None:
    st.set_page_config(page_title="Explorer · rightreason")
    st.html(TEMPLATES / "alone.html")
    show(folder, agents, has_study)
