"""The explorer's settings. The address holds them too, so none of them is trusted."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import get_args

import streamlit as st

from rightreason.app.explorer.request import PreviewRequest, SceneRequest
from rightreason.stimuli.agents.card import AgentCard, bundled_names, find_agent, list_agents
from rightreason.stimuli.explanations.saliency.catalogue import METHODS
from rightreason.study.errors import UserError
from rightreason.study.load import named_path
from rightreason.study.spec.stimuli import PLAIN, Clips, SummaryMethod, View
from rightreason.study.spec.study import Study

MOST_AGENTS, MOST_STEPS, LATEST_START, MOST_SECONDS = 4, 600, 100_000, 60.0
TIMELINE, NO_SUMMARY = "timeline", "none"
KINDS = (PLAIN, "saliency", "action-values", "counterfactual")

_number = partial(st.number_input, bind="query-params")
_tick = partial(st.checkbox, bind="query-params")


def named_agents(study: Study | None, given: Sequence[str] = ()) -> list[str]:
    """Those that the researcher named, on the command line or in the study file."""
    return [*given, *(name for _, name in (study.named_agents() if study else ()))]


def refuse_typed_code(agents: Sequence[str], named: Collection[str], folder: Path) -> None:
    """Whoever reaches the page must not make it run a file. An agent's folder holds no code."""
    for agent in agents:
        if agent in named or agent in bundled_names():
            continue
        path = named_path(folder, agent)
        if ".py:" in agent.lower() and not path.is_dir():
            raise UserError(
                f"The page runs no Python file that is typed into it. Name {agent} after "
                "'rightreason explore', or in the study file."
            )
        find_agent(path)


def as_written(agent: str, folder: Path, named: Sequence[str] = ()) -> str:
    """As a study file in `folder` should give it: in the spelling of `named`, or else relative."""
    if agent in bundled_names():
        return agent
    path = os.path.abspath(named_path(folder, agent))  # noqa: PTH100 (a link keeps its name)
    for name in (each for each in named if each not in bundled_names()):
        if named_path(folder, name).resolve() == Path(path).resolve():
            return name
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        path = os.path.relpath(path, folder)
    return f"./{path}" if path in bundled_names() else Path(path).as_posix()


def form(
    folder: Path, study: Study | None, given: Sequence[str]
) -> tuple[SceneRequest | PreviewRequest, bool]:
    """The settings, and whether Explore was pressed."""
    views = {f"views.{name}": view for name, view in study.views.items()} if study else {}
    used = [view.method for view in views.values() if view.method and view.overlay == "saliency"]
    method = partial(_choice, "Saliency method", [*used, *METHODS], "method")
    # Not st.form, which would hide a changed setting from this script until the next press.
    with st.container(border=True):
        agents = _agents(folder, study, given)
        with st.container(horizontal=True):
            shown = _choice("View", [TIMELINE, *KINDS, *views], "view")
            chosen = method() if shown in (TIMELINE, "saliency") else None
            view = views.get(shown) or (None if shown == TIMELINE else _view(shown, chosen))
        with st.container(horizontal=True):
            summarised = bool(view and view.summary)
            label = "Set of games" if summarised else "Episode (its seed)"
            seed = int(_number(label, 0, 2**31 - 1, key="seed"))
            start = 0
            if not summarised:
                start = int(_number("First decision", 0, LATEST_START, step=50, key="start"))
            if view:
                usual = (study.clips if study else Clips()).seconds
                longest = max(MOST_SECONDS, usual)
                length = _number("Seconds", 0.5, float(longest), float(usual), 1.0, key="seconds")
            else:
                length = _number("Decisions", 2, MOST_STEPS, 150, step=50, key="decisions")
        with st.container(horizontal=True, vertical_alignment="center"):
            pressed = st.button("Explore", type="primary")
            if view:
                return PreviewRequest(agents, seed, start, length, view), pressed
            snapshots = _tick("With training snapshots", True, key="snapshots")
    return SceneRequest(agents, seed, start, int(length), chosen or "", snapshots), pressed


def _choice(label: str, options: Sequence[str], key: str) -> str:
    chosen = st.selectbox(label, list(dict.fromkeys(options)), key=key, bind="query-params")
    return chosen if chosen in options else options[0]


def _view(kind: str, method: str | None) -> View:
    summary = _choice("Summary", [NO_SUMMARY, *get_args(SummaryMethod)], "summary")
    settings: dict[str, object] = (
        {"method": method} if kind in (PLAIN, "saliency") else {"kind": kind}
    )
    if summary != NO_SUMMARY:
        stills = _choice("Moments as", ["video", "stills"], "moments") == "stills"
        settings |= {"summary": summary, "gallery": stills}
        settings |= {"kind": "summary"} if kind == PLAIN else {}
    return View.model_validate(settings)


def _agents(folder: Path, study: Study | None, given: Sequence[str]) -> tuple[str, ...]:
    bundled = [card for card in list_agents() if card.architecture != "script"]
    named = named_agents(study, given)
    first = given or (study.pairs[0].agents if study and study.pairs else named[:1])
    agents = st.multiselect(
        "Agents",
        list(dict.fromkeys([*named, *(card.name for card in bundled)])),
        list(dict.fromkeys(first or _a_pair(bundled)))[:MOST_AGENTS],
        max_selections=MOST_AGENTS,
        accept_new_options=True,
        placeholder="Choose an agent, or type an agent's folder",
        key="agent",
        bind="query-params",
    )
    return tuple(dict.fromkeys(as_written(name, folder, named) for name in agents))


def _a_pair(cards: list[AgentCard]) -> list[str]:
    pair = next((card.pair for card in cards if card.role == "overfit"), None)
    return [c.name for c in cards if c.pair == pair and c.role in ("overfit", "control")][:2]
