"""Running a plan on made-up answers, so that no test is registered that cannot be computed."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from rightreason.analysis.dataset import Dataset, load_dataset
from rightreason.analysis.outcomes import observations
from rightreason.analysis.planned_tests import tested
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork import Fieldwork
from rightreason.db.fieldwork.visits import Visit
from rightreason.study.checks.analysis import contrast_key
from rightreason.study.errors import UserError
from rightreason.study.manifest import Manifest
from rightreason.study.plan.made_up import made_up_answers
from rightreason.study.problem import Problem
from rightreason.study.spec.analysis import Contrast
from rightreason.study.spec.study import Study

FIRST_PER_ARM, MOST_PER_ARM = 6, 192
_DRAWS = 8


def rehearse(folder: Path, study: Study, manifest: Manifest, target: int) -> list[Problem]:
    """The tests that `analyze` could not compute, at the target or at the first look.

    People go through the real pages and storage, in a database that is then thrown away. Their
    number doubles only while a test is still open.
    """
    plan, most = study.analysis, MOST_PER_ARM * len(study.arms)
    open_tests = {contrast_key(each): (each, target) for each in plan.contrasts}
    if plan.looks and plan.primary:
        open_tests["analysis.looks"] = (plan.primary, plan.looks[0])
    problems = []
    for people, data in _cohorts(folder, study, manifest, min(target, most)):
        for key, (contrast, size) in list(open_tests.items()):
            reason = _obstacle(data.first(size), contrast)
            if reason and people < min(size, most):
                continue
            del open_tests[key]
            if reason:
                message = (
                    f"gives no result with {min(size, people):,} simulated people. {reason} Make "
                    "sure that enough people give the outcome in every condition, or change the "
                    "test."
                )
                problems.append(Problem(key, message))
        if not open_tests:
            break
    return problems


def _cohorts(
    folder: Path, study: Study, manifest: Manifest, most: int
) -> Iterator[tuple[int, Dataset]]:
    with TemporaryDirectory() as scratch:
        url, people = f"sqlite:///{Path(scratch).as_posix()}/rehearsal.db", 0
        with Database.open(Path(scratch), url, bulk=True) as database:
            field = Fieldwork(database, study, manifest, simulated=True)
            while people < most:
                before, people = people, min(most, 2 * people or FIRST_PER_ARM * len(study.arms))
                for number in range(before, people):
                    _take_part(field, Random(number))
                yield people, load_dataset(folder, simulated=True, database=url, purpose=None)


def _take_part(field: Fieldwork, random: Random) -> None:
    visit: object = field.arrive()
    while isinstance(visit, Visit) and (page := visit.page):
        measures = {"seconds": random.uniform(0.5, 1), "coverage": 1.0}
        result = field.submit(visit.token, visit.step, made_up_answers(page, 0.5, random), measures)
        if result.faults:
            raise UserError(
                f"No valid answer could be made up for: {', '.join(result.faults)}. Check that "
                "the question's limits leave room for one."
            )
        visit = result.visit


def _obstacle(data: Dataset, contrast: Contrast) -> str:
    """Only who answered what matters. Values can be all alike by luck, so they are redrawn."""
    rows, rng = observations(data, contrast, "completed"), np.random.default_rng(0)
    for _ in range(_DRAWS):
        result = tested(data.study, contrast, rows.assign(y=rng.integers(2, size=len(rows)) * 1.0))
        if result.p is not None:
            return ""
    return result.note
