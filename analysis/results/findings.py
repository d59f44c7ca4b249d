"""Everything that the report says, as data frames and sentences."""

from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from rightreason.analysis.dataset import Dataset
from rightreason.analysis.planned_tests import Row, as_table, contrasts, means_table
from rightreason.analysis.planning.preregistration import (
    Preregistration,
    standing,
    under_frozen_edition,
)
from rightreason.analysis.prose.answer_key import battery_table
from rightreason.analysis.results import (
    clicks,
    conduct,
    descriptives,
    guessing,
    interim,
    prose,
    remarks,
    robustness,
    scoring,
)
from rightreason.study.spec.analysis import Analysis, Contrast


@dataclass(frozen=True)
class Results:
    """What `analyze` found. results.json holds `summary`'s keys, and each table under its name."""

    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    """A table that does not apply to the study is empty."""
    tests: dict[str, list[Row]] = field(default_factory=dict, repr=False)
    """The rows of the tables of tests, with the means that each compares."""

    @property
    def headline(self) -> str:
        return self.summary["headline"]


def estimate_all(data: Dataset, frozen: Preregistration | None = None) -> Results:
    """Run the planned tests and describe the answers. It reads and writes no file."""
    data = under_frozen_edition(data, frozen)
    planned = frozen.analysis if frozen else data.study.analysis
    primary = planned.primary
    looks, alpha = interim.planned_looks(data, frozen)
    stops = [look.completed for look in looks if look.decision == "stop"]
    plan = standing(data, frozen, stopped_at=stops[0] if stops else None)
    testing = interim.at_alpha(data, alpha)
    tested = contrasts(testing, plan.families)
    as_frozen = None
    if frozen and plan.rules_changed:
        as_frozen = data.under(**frozen.rules)
        as_frozen = interim.at_alpha(as_frozen, interim.planned_looks(as_frozen, frozen)[1])

    beside = _beside(testing, primary, tested[0], as_frozen) if primary else {}
    moved = robustness.changes(data, primary) if primary else None
    tests = {
        "contrasts": tested,
        "sensitivity": [],
        "willingness": [],
        "levels_against_chance": [],
    } | beside
    tables = {
        **{name: as_table(rows) for name, rows in tests.items()},
        "means": means_table(tested),
        "interim": pd.DataFrame(looks),
        "changes": moved[0] if moved else pd.DataFrame(),
        **_descriptions(_with_contrasts(testing, planned), primary),
    }
    declared = data.answers.loc[~data.answers["practice"], "key_declared"]
    summary: dict[str, Any] = {
        "format": 1,
        "simulated": data.simulated,
        "title": data.study.title,
        "state": data.state,
        "analysed": int(data.participants["included"].sum()),
        "screening": descriptives.screening(data),
        "hypotheses": list(planned.hypotheses),
        "alpha": data.study.analysis.alpha,
        "level": 1 - alpha,
        "margin": data.study.analysis.margin,
        "edition": data.study.analysis.edition,
        "undecided": "chance" if data.study.analysis.undecided_scores_chance else "wrong",
        "declared_key": bool(declared.any()),
        "measured_key": not declared.all(),
        "primary": tested[0] if primary else None,
        "interim": list(map(asdict, looks)),
        "mixed_model": robustness.mixed_check(testing, primary, tested[0]) if primary else None,
        "stuart_maxwell": moved[1].as_dict() if moved else None,
        "dropout_bounds": robustness.dropout_bounds(data, primary) if primary else None,
        "preregistration": frozen
        and {"fingerprint": frozen.fingerprint, "frozen_at": frozen.frozen_at},
        "deviations": plan.deviations,
    }
    said = list(remarks.on_primary(data, primary, summary, beside)) if primary else []
    said += remarks.on_scales(tables["reliability"])
    said += remarks.on_losses(tables["flow"], summary["dropout_bounds"])
    summary["headline"] = prose.headline(summary)
    summary["warnings"] = prose.warnings(
        data, [*plan.warnings, *(each.text for each in said if each.warning)]
    )
    summary["remarks"] = [each.text for each in said]
    summary["methods"] = prose.methods(data, summary, plan, tables["flow"], tested)
    summary["results"] = prose.results(summary, tested, said)
    return Results(summary, tables, tests)


def _beside(
    data: Dataset, primary: Contrast, result: Row, as_frozen: Dataset | None
) -> dict[str, list[Row]]:
    willingness = guessing.willingness(data, primary)
    return {
        "sensitivity": robustness.sensitivity(data, primary, result, as_frozen),
        "willingness": willingness,
        "levels_against_chance": guessing.levels_against_chance(data, primary, willingness),
    }


def _with_contrasts(data: Dataset, plan: Analysis) -> Dataset:
    return data.under(analysis=data.study.analysis.model_copy(update={"contrasts": plan.contrasts}))


def _descriptions(data: Dataset, primary: Contrast | None) -> dict[str, pd.DataFrame]:
    trials = data.of(data.trials)
    chance, detection = guessing.chance_and_detection(data)
    confidence, calibration = descriptives.confidence(data, trials)
    ratings, options = descriptives.other_questions(data)
    return {
        "flow": descriptives.flow(data),
        "exclusions": descriptives.exclusions(data),
        "accuracy": guessing.with_tested_accuracy(
            data, descriptives.accuracy(data, trials), chance
        ),
        "chance": chance,
        "detection": detection,
        "choices": descriptives.choices(data, trials),
        "by_trial": descriptives.by_trial(data, trials, primary),
        "cues": descriptives.cues(data),
        "confidence": confidence,
        "calibration": calibration,
        "times": descriptives.times(data, trials),
        "checks": descriptives.checks(data, trials, primary),
        "ratings": ratings,
        "options": options,
        "scores": scoring.question_scores(data),
        "scales": scoring.scale_means(data),
        "reliability": scoring.reliability(data),
        "unanswered": conduct.unanswered(data),
        "use": conduct.use(data, trials),
        "clicks": clicks.summary(data),
        "battery": battery_table(data.manifest),
        "looks": data.looks,
        "versions": data.versions,
    }
