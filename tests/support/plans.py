"""Whole plans and right answers, which the product never needs at once."""

from typing import NamedTuple

from rightreason.study.plan.answers import key_of
from rightreason.study.plan.assignment import Cell
from rightreason.study.plan.itinerary import Itinerary


class Plan(NamedTuple):
    cell: Cell
    pages: tuple

    @property
    def trials(self):
        return tuple(page for page in self.pages if page.kind == "trial")


def make_plan(study, manifest, arm, place):
    pages = Itinerary(study, manifest, arm, place)
    return Plan(pages.cell, tuple(pages))


def right_answer(page, asked):
    key = key_of(page, asked)
    return None if key is None else asked.question.best_answer(key)
