"""Pages as HTML. Every text is escaped."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from rightreason.app.survey import assets, layout, prose
from rightreason.db.fieldwork.references import reference
from rightreason.db.fieldwork.versions import Version
from rightreason.db.fieldwork.visits import Refusal, Visit
from rightreason.study.plan.pages import Asked, Page
from rightreason.study.spec.fielding import Ending
from rightreason.study.spec.study import Study
from rightreason.study.text.language import direction

TEMPLATES = Path(__file__).parent / "templates"

_templates = Environment(
    loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, auto_reload=False
)
_QUESTIONS_CACHED = 4096
_WIDGET = "\ufdd1"
"""Stands for a control's name in a question that is drawn once for many pages."""
_questions: dict[tuple[object, ...], str] = {}


def _question(version: Version, page: Page, asked: Asked) -> Markup:
    """Questions are most of the work of drawing a page, and few differ but for their name."""
    labels = tuple(option.label for option in (*asked.options, *asked.rows))
    leaders = asked.follows and layout.follows(page, asked)
    level_of = asked.question.is_played and page.trial
    key = (version, asked.name, asked.side, asked.text, labels, repr(leaders), level_of)
    if (drawn := _questions.get(key)) is None:
        if len(_questions) >= _QUESTIONS_CACHED:
            _questions.clear()
        values = {"page": page, "asked": asked, "name": _WIDGET}
        drawn = _questions[key] = _render("question.html", version.study, version, **values)
    return Markup(drawn.replace(_WIDGET, asked.widget))


_templates.globals |= {"layout": layout, "question": _question}


class Banner(NamedTuple):
    """What a preview or a test run shows above each page."""

    arm: str | None
    test_run: bool = False
    draft: bool = False


def _render(name: str, study: Study, version: Version | None = None, /, **values: object) -> str:
    return _templates.get_template(name).render(
        values,
        study=study,
        word=study.word,
        direction=direction(study.language),
        markdown=partial(prose.markdown, version=version),
        literal=partial(prose.literal, version=version),
    )


def compile_ahead() -> None:
    for name in _templates.list_templates(["html"]):
        _templates.get_template(name)


def shell(study: Study) -> str:
    """The document that every visit starts with."""
    return _render(
        "shell.html",
        study,
        assets=assets.our_folder(),
        controls=assets.control_scripts(),
        streamlit=assets.streamlit_script(),
        unreachable=unavailable(study),
    )


def page(visit: Visit, gate: float, notice: str | None, preview: Banner | None) -> str:
    values = {"visit": visit, "page": visit.page, "gate": gate, "notice": notice}
    return _render("page.html", visit.version.study, visit.version, preview=preview, **values)


def ending(visit: Visit, notice: str | None, preview: Banner | None) -> str:
    return _render(
        "notice.html",
        visit.version.study,
        visit.version,
        title="ending_title",
        text=f"ending_{visit.ending}",
        notice=notice,
        exit=visit.exit,
        reference=reference(visit.token),
        preview=preview,
    )


def unavailable(study: Study) -> str:
    return _render("notice.html", study, title="wait_title", text="wait_unavailable")


def refusal(study: Study, reason: Refusal, recruiter_id: str | None = None) -> str:
    if reason in (Refusal.FULL, Refusal.CLOSED):
        kind: Ending = "full" if reason is Refusal.FULL else "closed"
        way_out = study.exit(kind, recruiter_id)
        return _render(
            "notice.html", study, title="ending_title", text=f"ending_{kind}", exit=way_out
        )
    family = "wait" if reason in (Refusal.BUSY, Refusal.PAUSED) else "link"
    return _render("notice.html", study, title=f"{family}_title", text=f"{family}_{reason}")
