"""The sections of the researcher's pages.

Whatever a participant or a study file wrote goes through a template, which escapes it. Streamlit's
own labels are Markdown, and would run it.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import streamlit as st

from rightreason.analysis.prose.grammar import counted
from rightreason.app.monitor import summaries
from rightreason.app.monitor.funnel import funnels
from rightreason.db import overview
from rightreason.db.fieldwork import control, versions
from rightreason.db.fieldwork.versions import Version
from rightreason.db.reading.history import Edition
from rightreason.db.reading.records import Participant, Records
from rightreason.study.load import load_study
from rightreason.study.manifest import CLIPS, Manifest, load_manifest
from rightreason.study.spec.study import Study

TEMPLATES = Path(__file__).with_name("templates")
_LATEST_EVENTS = 200

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, undefined=jinja2.StrictUndefined
)
_templates.globals["counted"] = counted


def draw(template: str, **context: Any) -> None:
    st.html(_templates.get_template(f"{template}.html").render(context))


@dataclass(frozen=True)
class Scope:
    """The people on show: one cohort, in one version."""

    study: Study
    records: Records
    editions: list[Edition]
    edition: Edition

    @cached_property
    def version(self) -> Version:
        return versions.load(self.records.connection, self.edition.id)

    def people(self) -> list[Participant]:
        return self.records.participants(self.study.exclusions, self.version.id)


def progress(scope: Scope) -> None:
    people = scope.people()
    target = None if scope.records.simulated else scope.study.fielding.target
    elsewhere = sum(each.completed for each in scope.editions if each is not scope.edition)
    draw(
        "progress",
        statuses=Counter(person.status for person in people),
        withdrawn=scope.records.withdrawals(scope.version.id).total(),
        target=target,
        edition=scope.edition,
        editions=scope.editions,
        arms=summaries.arms(scope.version, people, target and target - elsewhere),
        funnels=funnels(scope.version, people),
        durations=summaries.durations(people),
    )


def checks(scope: Scope) -> None:
    people = scope.people()
    errors = overview.playback_errors(scope.records)
    draw("checks", arrived=len(people), checks=summaries.checks(people), errors=errors)


def outcomes(scope: Scope) -> None:
    records = scope.records
    unblinded = any(event.details["by"] == "unblind" for event in records.log("look"))
    if records.simulated or records.state == "closed" or unblinded:
        responses = records.responses(scope.version.id)
        draw("outcomes", **summaries.outcomes(scope.version, scope.people(), responses))
        return
    draw("blinded")
    agreed = st.checkbox("I understand that the report will list this")
    if st.button("Unblind", disabled=not agreed):
        control.unblind(records.database)
        st.rerun()


def log(scope: Scope) -> None:
    draw("log", events=scope.records.log()[::-1][:_LATEST_EVENTS])


def explorer(folder: Path) -> None:
    from rightreason.app.explorer import page

    page.show(folder)


def clips(folder: Path) -> None:
    study, manifest = load_study(folder), load_manifest(folder)
    left, right = st.columns(2)
    name = left.selectbox("Trial", list(manifest.trials))
    trial = manifest.trials[name]
    view = right.selectbox("View", list(trial.stimuli[0].clips))
    written = next((each.keys for each in study.trials if name in each.ids), {})
    if keys := trial.keys | written:
        draw("keys", keys=keys)
    across = 2 if len(trial.stimuli) in (1, 2, 4) else 3
    for at, stimulus in enumerate(trial.stimuli):
        if at % across == 0:
            columns = st.columns(across)
        with columns[at % across]:
            draw("stimulus", stimulus=stimulus, trial=trial)
            _play(folder, manifest, stimulus.clips[view], "")
            if stimulus.next_clip:
                _play(folder, manifest, stimulus.next_clip, "What happened next")
            for test, clip in stimulus.situations.items():
                st.text(f"In the test {test}")
                _play(folder, manifest, clip, "")


def _play(folder: Path, manifest: Manifest, name: str, caption: str) -> None:
    path = folder / CLIPS / name
    draw("clip", name=name, caption=caption, missing=not path.is_file())
    if path.is_file():
        (st.video if manifest.clips[name].media == "video" else st.image)(str(path))
