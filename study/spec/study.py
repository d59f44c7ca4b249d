"""`Study`: the whole study file, with the texts that it names."""

from typing import Literal
from urllib.parse import quote

from pydantic import Field

from rightreason.study.base import Frozen, Line, Name, Prose, digest
from rightreason.study.questions import AnyQuestion
from rightreason.study.questions.base import Question, Role
from rightreason.study.spec.analysis import Analysis
from rightreason.study.spec.fielding import Ending, Exclusions, Exit, Fielding, Payment, Recruiter
from rightreason.study.spec.flow import Arm, Block, Consent, Device, StandalonePage, Text
from rightreason.study.spec.stimuli import Clips, Measure, Pair, View
from rightreason.study.spec.trials import Trial
from rightreason.study.words import default_words, fill

UNVERSIONED = {"fielding", "recruiter", "payment", "exclusions", "analysis"}


class Study(Frozen):
    """A rightreason study."""

    format: Literal[1] = 1
    """The version of this file's format."""
    title: Line
    """Shown to participants, so it should not give the purpose away."""
    language: str = Field("en", pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$")
    """The language of the texts, as a tag such as "de" or "pt-BR"."""
    seed: int = Field(1, ge=0, lt=2**63)
    """Decides the games in the clips, the assignment, and every order."""

    consent: Consent
    debrief: Text = Text()
    device: Device = Device()
    arms: tuple[Arm, ...] = Field((Arm(name="all"),), min_length=1, max_length=50)
    factors: dict[Name, tuple[Name, ...]] = Field({})
    """Within-subject factors and their levels. Trials and blocks say which level they are."""
    blocks: tuple[Block, ...] = Field(min_length=1, max_length=50)
    pages: tuple[StandalonePage, ...] = Field((), max_length=100)
    questions: tuple[AnyQuestion, ...] = Field(min_length=1, max_length=500)
    words: dict[str, Prose] = Field({})
    """Replacements for the survey's own words."""

    clips: Clips = Clips()
    views: dict[Name, View] = Field({}, max_length=50)
    """Ways to show a stimulus, beside "plain"."""
    measure: Measure = Measure()
    pairs: tuple[Pair, ...] = Field((), max_length=200)
    trials: tuple[Trial, ...] = Field(min_length=1, max_length=2_000)

    fielding: Fielding = Fielding()
    recruiter: Recruiter = Recruiter()
    payment: Payment = Payment()
    exclusions: Exclusions = Exclusions()
    analysis: Analysis = Analysis()

    @property
    def version(self) -> str:
        """A hash of all that a participant can meet."""
        # Without defaults, a setting added in a later release changes no study's version.
        hidden: dict = {**dict.fromkeys(UNVERSIONED, True), "arms": {"__all__": {"description"}}}
        return digest(self.model_dump(mode="json", exclude=hidden, exclude_defaults=True))

    @property
    def stimulus_version(self) -> str:
        """A hash of all that `render` reads."""
        read: dict = {
            "seed": True,
            "clips": True,
            "measure": True,
            "pairs": True,
            "trials": {"__all__": set(Trial.model_fields) - {"text", "levels"}},
        }
        settings = self.model_dump(mode="json", include=read, exclude_defaults=True)
        needed = self.views_by_trial()
        views = {
            name: self.view(name).model_dump(mode="json", exclude={"legend"}, exclude_defaults=True)
            for name in {name for names in needed.values() for name in names}
        }
        return digest(settings, needed, views)

    @property
    def arm_names(self) -> tuple[str, ...]:
        return tuple(arm.name for arm in self.arms)

    def word(self, key: str, /, **values: object) -> str:
        """One of the survey's own words, in this study's wording."""
        return fill(self.words[key] if key in self.words else default_words()[key], values)

    def question(self, name: str) -> Question:
        return {question.id: question for question in self.questions}[name]

    def with_role(self, role: Role) -> tuple[Question, ...]:
        return tuple(question for question in self.questions if question.role == role)

    @property
    def judges_pairs(self) -> bool:
        return any(question.kind == "pick" for question in self.with_role("judgement"))

    @property
    def assumed_accuracy(self) -> float:
        """Without saliency: what Greydanus et al. (2018) found for a pair, or else even odds."""
        return 0.355 if self.judges_pairs else 0.5

    def view(self, name: str) -> View:
        return self.views.get(name, View())

    def trials_in(self, block: Block) -> tuple[Trial, ...]:
        if block.trials:
            by_id = {trial.id: trial for trial in self.trials}
            return tuple(by_id[name] for name in block.trials if name in by_id)
        practice = {name for other in self.blocks if other.practice for name in other.trials}
        picks = any(q.kind == "pick" and q.id in block.questions for q in self.questions)
        return tuple(t for t in self.trials if t.id not in practice and t.size >= 1 + picks)

    def views_by_trial(self) -> dict[str, list[str]]:
        """The views in which anyone meets each of [[trials]]. Unused trials are left out."""
        views: dict[str, set[str]] = {}
        for block in self.blocks:
            met = {view for arm in self.arm_names for view in block.views(arm)}
            for trial in self.trials_in(block):
                views.setdefault(trial.id, set()).update(met)
        return {trial: sorted(names) for trial, names in views.items()}

    def exit(self, ending: Ending, recruiter_id: str | None = None) -> Exit:
        """The code and the link for someone who leaves with this ending."""
        code = self.recruiter.codes.get(ending) or digest(self.seed, self.title, ending)[:8].upper()
        template = self.recruiter.exit_template(ending)
        values = {"code": quote(code, safe=""), "id": quote(recruiter_id or "", safe="")}
        return Exit(code=code, url=fill(template, values) if template else None)
