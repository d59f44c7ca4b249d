"""The explorer as a Streamlit page: a form, and one component that runs in the browser alone."""

import uuid
from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rightreason.app.explorer.request import SceneRequest
from rightreason.stimuli.agents.card import AgentCard, bundled_names, list_agents
from rightreason.stimuli.explanations.saliency.catalogue import METHODS
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.spec.study import Study

TEMPLATES = Path(__file__).parent / "templates"
MOST_AGENTS, MOST_STEPS, LATEST_START = 4, 600, 100_000
KEPT_SCENES = 4
_SCENE = "scene"


@st.cache_resource
def _scenes() -> deque[tuple[SceneRequest, dict[str, Any]]]:
    """The latest scenes. They outlive a tab's connection, which a reload ends."""
    return deque(maxlen=KEPT_SCENES)


def show(folder: Path | None = None, agents: Sequence[str] = ()) -> None:
    """Draw the page, for the study in `folder` or for none. `agents` are chosen to begin with."""
    st.html(TEMPLATES / "form.css")
    try:
        study = load_study(folder) if folder else None
        request, pressed = _form(study, agents)
        place = st.empty()
        if pressed:
            st.query_params.pop(_SCENE, None)
            scene = _compute(request, folder, study, place)
            _scenes().append((request, scene))
            st.query_params[_SCENE] = scene["id"]
    except (UserError, OSError) as error:
        # Streamlit's alerts read Markdown, and a message may quote what the user typed.
        st.container(border=True).text(f"Error: {error}")
        return
    wanted = st.query_params.get(_SCENE)
    for its_choice, scene in list(_scenes()):
        if (its_choice, scene["id"]) == (request, wanted):
            html, css, js = (
                (TEMPLATES / f"viewer.{kind}").read_text(encoding="utf-8")
                for kind in ("html", "css", "js")
            )
            with st.container():
                viewer = st.components.v2.component("explorer", html=html, css=css, js=js)
                viewer(key=scene["id"], data=scene)
            return
    place.text("Press Explore to see the game with these settings.")


def _form(study: Study | None, given: Sequence[str]) -> tuple[SceneRequest, bool]:
    """The settings, which the address holds too, and whether Explore was pressed."""
    bundled = [card for card in list_agents() if card.architecture != "script"]
    studied = [name for pair in study.pairs for name in pair.agents] if study else []
    studied += [trial.agent for trial in study.trials if trial.agent] if study else []
    options = dict.fromkeys([*given, *studied, *(card.name for card in bundled)])
    own = [view.method for view in study.views.values() if view.method] if study else []
    first = study.pairs[0].agents if study and study.pairs else _a_pair(bundled)
    number = partial(st.number_input, bind="query-params")
    # Not st.form, which would hide a changed setting from this script until the next press.
    with st.container(border=True):
        agents = st.multiselect(
            "Agents",
            list(options),
            list(dict.fromkeys(given or first)),
            max_selections=MOST_AGENTS,
            accept_new_options=True,
            placeholder="Choose a bundled agent, or type an agent's folder",
            key="agent",
            bind="query-params",
        )
        with st.container(horizontal=True):
            methods = list(dict.fromkeys([*own, *METHODS]))
            method = st.selectbox("Saliency method", methods, key="method", bind="query-params")
            seed = number("Episode (its seed)", 0, 2**31 - 1, key="seed")
            start = number("First decision", 0, LATEST_START, step=50, key="start")
            steps = number("Decisions", 2, MOST_STEPS, 150, step=50, key="decisions")
        with st.container(horizontal=True, vertical_alignment="center"):
            pressed = st.button("Explore", type="primary")
            snapshots = st.checkbox(
                "With training snapshots", True, key="snapshots", bind="query-params"
            )
    # A study file reads folders from where it lies, which without a study is unknown.
    names = tuple(dict.fromkeys(name if study else portable(name) for name in agents))
    return SceneRequest(names, int(seed), int(start), int(steps), method, snapshots), pressed


def portable(agent: str) -> str:
    """A bundled name as it is, and a folder in a form that holds from anywhere."""
    return agent if agent in bundled_names() else Path(agent).resolve().as_posix()


def _a_pair(cards: list[AgentCard]) -> list[str]:
    pair = next((card.pair for card in cards if card.role == "overfit"), None)
    return [c.name for c in cards if c.pair == pair and c.role in ("overfit", "control")][:2]


def _compute(
    request: SceneRequest, folder: Path | None, study: Study | None, place: DeltaGenerator
) -> dict[str, Any]:
    if not request.agents:
        raise UserError("Choose at least one agent.")

    def progress(task: str, done: int, total: int) -> None:
        with place.container():
            st.text(task)
            st.progress(done / total)

    try:
        progress("Playing", 0, 1)
        # Only now does torch load, so that the form and the other pages open at once.
        from rightreason.app.explorer.scene import build_scene

        return build_scene(request, folder or Path(), study, progress) | {"id": uuid.uuid4().hex}
    finally:
        place.empty()
