"""The outcomes that the kinds of question and of trial derive, and their facts, as columns."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Any

import pandas as pd

from rightreason.db.fieldwork.versions import Version
from rightreason.db.reading.records import Response
from rightreason.study.derived import Derived, Done
from rightreason.study.outcomes import derived_in, derived_outcomes


class Deriving:
    """Looks at the answers as they are read, while each is still whole."""

    def __init__(self, versions: Mapping[str, Version]) -> None:
        self._versions = versions
        offered = (derived_outcomes(version.study).values() for version in versions.values())
        self._columns = list({outcome.column: 0 for each in offered for outcome in each})
        self._rows: list[dict[str, Any]] = []
        self._about = cache(self._about_trial)

    def watch(self, responses: Iterable[Response]) -> Iterable[Response]:
        return self._watched(responses) if self._columns else responses

    def added_to(self, trials: pd.DataFrame) -> pd.DataFrame:
        facts = pd.DataFrame(
            {fact: entry.facts.get(fact) for fact in trial.exported_facts}
            | {"version": version, "trial": name}
            for version, each in self._versions.items()
            for trial in each.study.trials
            for name in trial.ids
            if trial.exported_facts and (entry := each.manifest.trials.get(name))
        )
        if not facts.empty:
            where = trials[["version", "trial"]].astype("str")
            facts = where.merge(facts.convert_dtypes().astype(where.dtypes), how="left")
            trials = trials.join(facts.drop(columns=list(where)).set_axis(trials.index))
        if not self._columns:
            return trials
        page = ["participant", "step"]
        found = pd.DataFrame(self._rows, columns=[*page, *self._columns])
        types = trials[page].dtypes.to_dict() | dict.fromkeys(self._columns, float)
        return trials.merge(found.astype(types), on=page, how="left")

    def _watched(self, responses: Iterable[Response]) -> Iterator[Response]:
        where = attrgetter("participant", "step", "version", "trial")
        for (person, step, version, trial), group in groupby(responses, where):
            yield from (answers := list(group))
            if trial:
                outcomes, keys, facts = self._about(version, trial)
                put = [each for each in answers if each.status != "not_asked"]
                values, scores = ({a.name: getattr(a, n) for a in put} for n in ("value", "score"))
                done, asked = Done(values, scores, keys, facts), {each.question for each in put}
                found = {o.column: o.value(done) for o in outcomes if o.question in asked}
                self._rows.append({"participant": person, "step": step, **found})

    def _about_trial(self, version: str, name: str) -> tuple[list[Derived], Any, Any]:
        study, entry = self._versions[version].study, self._versions[version].manifest.trials[name]
        trial = next(trial for trial in study.trials if name in trial.ids)
        outcomes = [o for o in derived_in(study, trial) if o.only is None or name in o.only]
        return outcomes, entry.keys | trial.keys, entry.facts
