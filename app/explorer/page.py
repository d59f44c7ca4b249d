"""The explorer as a Streamlit page: a form, and then a timeline or a view's clips."""

import threading
import uuid
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from rightreason.app.explorer.form import as_written, form, named_agents, refuse_typed_code
from rightreason.app.explorer.request import PreviewRequest, SceneRequest
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.spec.study import Study

TEMPLATES = Path(__file__).parent / "templates"
KEPT_SCENES, ACROSS = 4, 2
_SCENE = "scene"
_ONE_AT_A_TIME = threading.Lock()
"""A researcher's code runs in its own folder, and all tabs share one working directory."""

Request = SceneRequest | PreviewRequest


@st.cache_resource
def _scenes() -> deque[tuple[Request, dict[str, Any]]]:
    """The latest scenes. They outlive a tab's connection, which a reload ends."""
    return deque(maxlen=KEPT_SCENES)


def show(folder: Path, agents: Sequence[str] = (), has_study: bool = True) -> None:
    """Draw the page. Paths lead from `folder`, and `agents` are chosen to begin with."""
    st.html(TEMPLATES / "form.css")
    try:
        study = load_study(folder) if has_study else None
        agents = [as_written(agent, folder, named_agents(study)) for agent in agents]
        request, pressed = form(folder, study, agents)
        place = st.empty()
        if pressed:
            st.query_params.pop(_SCENE, None)
            refuse_typed_code(request.agents, named_agents(study, agents), folder)
            scene = _compute(request, folder, study, place)
            _scenes().append((request, scene))
            st.query_params[_SCENE] = scene["id"]
    except (UserError, OSError) as error:
        # Streamlit's alerts read Markdown, and a message may quote what the user typed.
        st.container(border=True).text(f"Error: {error}")
        return
    wanted = st.query_params.get(_SCENE)
    for its_request, scene in list(_scenes()):
        if (its_request, scene["id"]) == (request, wanted):
            with st.container():
                (_timeline if isinstance(request, SceneRequest) else _preview)(scene)
            return
    place.text("Press Explore to see the game with these settings.")


def _template(name: str) -> str:
    return (TEMPLATES / name).read_text(encoding="utf-8")


def _timeline(scene: dict[str, Any]) -> None:
    html, css, js = (_template(f"viewer.{kind}") for kind in ("html", "css", "js"))
    st.components.v2.component("explorer", html=html, css=css, js=js)(key=scene["id"], data=scene)


def _preview(scene: dict[str, Any]) -> None:
    parts: Any = jinja2.Template(_template("preview.html"), autoescape=True).module
    st.html(TEMPLATES / "preview.css")
    for first in range(0, len(scene["clips"]), ACROSS):
        row = scene["clips"][first : first + ACROSS]
        for column, clip in zip(st.columns(len(row), border=True), row, strict=True):
            column.html(str(parts.above(clip)))
            if not clip["picture"]:
                column.video(clip["content"], muted=True)
            column.html(str(parts.below(clip)))
    st.html(str(parts.notes(scene)))
    st.code(scene["lines"], language=None, wrap_lines=True)


def _compute(
    request: Request, folder: Path, study: Study | None, place: DeltaGenerator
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
        from rightreason.app.explorer.preview import build_preview
        from rightreason.app.explorer.scene import build_scene

        with _ONE_AT_A_TIME:
            if isinstance(request, SceneRequest):
                scene = build_scene(request, folder, study, progress)
            else:
                scene = build_preview(request, folder, study, progress)
        return scene | {"id": uuid.uuid4().hex}
    finally:
        place.empty()
