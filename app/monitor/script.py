"""The researcher's page: a heading, the controls, and one section at a time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import streamlit as st

from rightreason.app.field import interim
from rightreason.app.field.steering import set_state
from rightreason.app.monitor import sections
from rightreason.app.monitor.sections import Scope, draw
from rightreason.db import overview
from rightreason.db.connection.errors import NoDatabaseError
from rightreason.db.fieldwork import control
from rightreason.db.reading import history
from rightreason.db.reading.records import Records
from rightreason.study.errors import UserError
from rightreason.study.load import load_study

REFRESH_SECONDS = 20
WATCH_SECONDS = 5
VERDICT_SECONDS = 300
# Beyond this many people, reading them again and again would compete with the survey.
MOST_PEOPLE_REFRESHED = 5_000

_SECTIONS = {
    "Progress": sections.progress,
    "Checks": sections.checks,
    "Outcomes": sections.outcomes,
    "Log": sections.log,
}
# These show the stimuli, and need no participants.
_STIMULI: dict[str, Callable[[Path], None]] = {"Clips": sections.clips}
# A server that is set up for the survey alone cannot run agents.
if find_spec("torch"):
    _STIMULI["Explorer"] = sections.explorer
_MOVES: dict[str, dict[str, control.State]] = {
    "open": {"Pause": "paused", "Close": "closed"},
    "paused": {"Reopen": "open", "Close": "closed"},
    "closed": {"Reopen": "open"},
}


def run(folder: Path, database: str | None) -> None:
    st.set_page_config(page_title="Monitor · rightreason")
    st.html(sections.TEMPLATES / "monitor.css")
    with _explaining():
        real = overview.status(folder, database=database, probe=False)
        draw("heading", title=load_study(folder).title, standing=real.standing)
        with st.container(horizontal=True, vertical_alignment="center"):
            _controls(folder, database, real.state)
            st.button("Refresh")
            simulated = st.toggle("Simulated participants")
        shown = real
        if simulated:
            shown = overview.status(folder, simulated=True, database=database, probe=False)
        few = sum(shown.statuses.values()) <= MOST_PEOPLE_REFRESHED
        watch = st.fragment(_watch, run_every=WATCH_SECONDS if few else None)
        watch(folder, database, _frame(real))
        section = st.radio(
            "Section",
            [*_SECTIONS, *_STIMULI],
            horizontal=True,
            label_visibility="collapsed",
            key="section",
            bind="query-params",
        )
        if section in _STIMULI:
            _STIMULI[section](folder)
            return
        version = None
        if len(shown.editions) > 1:
            labels = {each.id: each.label for each in shown.editions}
            default = shown.editions.index(history.choose(shown.editions))
            version = st.selectbox("Version of the study", labels, default, labels.__getitem__)
        every = REFRESH_SECONDS if few else None
        st.fragment(_section, run_every=every)(folder, database, simulated, section, version)


def _frame(status: overview.Status) -> tuple[object, ...]:
    """What the heading, the controls and the choice of version depend on."""
    default = history.choose(status.editions).id if status.editions else None
    return status.standing, len(status.editions), default


def _watch(folder: Path, database: str | None, drawn: tuple[object, ...]) -> None:
    """Draw the page again when a command or a participant has changed what frames it."""
    with suppress(UserError, OSError):
        if _frame(overview.status(folder, database=database, probe=False)) != drawn:
            st.rerun()


def _controls(folder: Path, database: str | None, state: str) -> None:
    for label, after in _MOVES[state].items():
        if "closed" in (state, after):
            with st.popover(label):
                draw("confirm", closing=after == "closed")
                pressed = st.button(f"{label} the study", type="primary")
        else:
            pressed = st.button(label)
        if pressed:
            set_state(folder, after, database=database)
            st.rerun()


def _section(
    folder: Path, database: str | None, simulated: bool, section: str, version: str | None
) -> None:
    with _explaining():
        real = overview.status(folder, database=database)
        draw("notices", simulated=simulated, warnings=real.warnings, faults=real.faults[-3:])
        try:
            with Records.open(folder, database, simulated=simulated) as records:
                study = load_study(folder)
                if used := history.editions(records, study):
                    due = interim.looks_due(study, used)
                    moment = (due, history.choose(used).id, time.time() // VERDICT_SECONDS)
                    if due and (verdict := _verdict(folder, simulated, database, moment)):
                        draw("look", verdict=verdict)
                    _SECTIONS[section](Scope(study, records, used, history.choose(used, version)))
                    return
        except NoDatabaseError:
            pass
        draw("nobody", simulated=simulated)


@lru_cache(4)
def _verdict(folder: Path, simulated: bool, database: str | None, moment: object) -> str | None:
    """A verdict takes a whole analysis, so it is kept until `moment` changes."""
    return interim.verdict(folder, simulated, database)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        draw("notices", simulated=False, warnings=[str(error)], faults=())
        st.button("Try again")
