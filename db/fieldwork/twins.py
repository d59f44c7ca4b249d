"""Recognising people by their answers, when they come again under other ids."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, select

from rightreason.db.connection import tables
from rightreason.study.spec.study import Study

Pattern = tuple[str | None, tuple[str, ...]]
"""A person's arm and answers."""
_FEWEST = 3
"""Fewer people may well answer alike by chance."""


class Patterns:
    """Without free text, sides and times, which one route brings and another does not."""

    def __init__(self, connection: Connection, study: Study) -> None:
        self._connection = connection
        self._closed = {question.id for question in study.questions if not question.free_text}
        self._said = lru_cache(2**16)(self._said_on)
        self._stored: dict[str, list[str]] = defaultdict(list)

    def of_pages(self, arm: str | None, pages: Iterable[Mapping[str, Any]]) -> Pattern:
        said = (self._said(each["page"], each["answers"], each["meanings"]) for each in pages)
        return arm, tuple(sorted(answer for page in said for answer in page))

    def of_stored(self, person: Any) -> Pattern:
        if not self._stored:
            query = select(*tables.submissions.c["participant", "page", "answers", "meanings"])
            for who, *page in self._connection.execute(query):
                self._stored[who] += self._said(*page)
        return person.arm, tuple(sorted(self._stored[person.id]))

    def _said_on(self, page: str, answers: str, meanings: str) -> list[str]:
        trial, said = json.loads(page).get("trial"), []
        given = json.loads(answers, parse_int=float)
        for name, question, about, _, *rest in json.loads(meanings, parse_int=float):
            value = rest[0] if rest else given.get(name)
            if question in self._closed and value not in (None, [], {}):
                said.append(json.dumps([trial, question, about, value], sort_keys=True))
        return said


def count_twins(stored: Iterable[Pattern], new: Iterable[Pattern]) -> int:
    """How many seem to be in both groups: none, unless more are alike than chance makes.

    The groups are either wholly alike, or most of the smaller one have answers that they share
    with one person of the other and with nobody else.
    """
    old, fresh = (Counter(each for each in group if each[1]) for group in (stored, new))
    twins = sum(old[each] == count == 1 for each, count in fresh.items())
    if old == fresh and len(fresh) > 1:
        twins = fresh.total()
    return twins if twins >= _FEWEST and 2 * twins > min(old.total(), fresh.total()) else 0
