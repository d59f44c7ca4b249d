"""Made-up answers for trying a study out. They are no model of how people behave."""

from collections.abc import Callable, Collection
from random import Random
from typing import Any

from rightreason.db.submissions import GATES, USES
from rightreason.study.answers import key_of
from rightreason.study.pages import Asked, Page
from rightreason.study.questions.base import BadAnswer
from rightreason.study.spec.analysis import Contrast
from rightreason.study.spec.stimuli import PLAIN
from rightreason.study.spec.study import Study

_FILLER = "Simulated answer. "
_SLIP = 0.02
_TOO_SLOW = 0.05


def treatment(study: Study) -> Callable[[str | None, Page], bool]:
    """Which trials get the effect, given the arm and the page.

    Those with an overlay that is not a sham, bar one that is the primary contrast's baseline for
    another. In a study without overlays, those at that contrast's first level.
    """
    overlays = {name for name, view in study.views.items() if name != PLAIN and not view.sham}
    contrast = study.analysis.primary
    groups = contrast.groups if contrast else ()
    if contrast and groups:
        tested = _views_at(study, contrast, groups[0])
        baseline = _views_at(study, contrast, [level for group in groups[1:] for level in group])
        if (tested - baseline) & overlays:
            overlays -= baseline

    def is_treated(arm: str | None, page: Page) -> bool:
        if overlays or contrast is None or not groups:
            return page.view in overlays
        levels = {**page.levels, "arm": arm, "block": page.block, "view": page.view}
        within = contrast.block in (None, page.block)
        return within and levels.get(contrast.factor) in groups[0]

    return is_treated


def _views_at(study: Study, contrast: Contrast, levels: Collection[str]) -> set[str]:
    return {
        view
        for block in study.blocks
        for arm in study.arm_names
        for view in block.views(arm)
        if contrast.block in (None, block.name)
        and {"arm": arm, "block": block.name, "view": view}.get(contrast.factor) in levels
    }


def answer_page(page: Page, accuracy: float, random: Random) -> dict[str, Any]:
    """Valid answers that pass every gate. A scored one is right with the chance given."""
    if page.kind in GATES:
        return {page.kind: True}
    return {asked.name: _answer(page, asked, accuracy, random) for asked in page.asked}


def measure_page(page: Page, random: Random) -> dict[str, Any]:
    watched = max((shown.seconds for shown in page.shown), default=0.0)
    telemetry: dict[str, Any] = {
        "seconds": round(watched + (2 + 3 * len(page.asked)) * random.lognormvariate(0, 0.4), 2),
        "coverage": 1.0 if watched else None,
        "replays": int(watched > 0 and random.random() < 0.1),
        "stalls": 0,
        "hidden_seconds": 0.0,
        "viewport_width": 1366,
        "viewport_height": 768,
    }
    if page.time_limit:
        in_time = min(telemetry["seconds"], page.time_limit * random.uniform(0.7, 0.99))
        telemetry["seconds"] = page.time_limit if random.random() < _TOO_SLOW else round(in_time, 2)
    for name, (control, by_position) in USES.items():
        if control in page.controls:
            counts = [random.randrange(3) for _ in page.shown]
            telemetry[name] = counts if by_position else sum(counts)
    return telemetry | ({"dropped_frames": [0] * len(page.shown)} if watched else {})


def _answer(page: Page, asked: Asked, accuracy: float, random: Random) -> Any:
    question, key = asked.question, key_of(page, asked)
    chance = 1 - _SLIP if question.role == "attention" else 1.0
    chance = accuracy if question.correct is None else chance
    right = None if key is None else question.best_answer(key)
    if right is not None and random.random() < chance:
        return right
    for _ in range(100):
        try:
            guess = question.clean(_GUESSES[question.control](asked, random))
        except BadAnswer:
            continue
        if key is None or question.credit(guess, key) < 1:
            return guess
    return right


def _one(asked: Asked, random: Random) -> Any:
    return random.choice(asked.options).value


def _many(asked: Asked, random: Random) -> Any:
    values = [option.value for option in asked.options if not option.alone]
    fewest = getattr(asked.question, "at_least", 1)
    return random.sample(values, min(len(values), fewest + random.randrange(2)))


def _grid(asked: Asked, random: Random) -> Any:
    return {row.value: _one(asked, random) for row in asked.rows}


def _number(asked: Asked, random: Random) -> Any:
    low, high = (getattr(asked.question, end, None) for end in ("low", "high"))
    low = low if low is not None else min(0, high - 100) if high is not None else 0
    number = random.uniform(low, low + 100 if high is None else high)
    return round(number) if getattr(asked.question, "whole", False) else number


def _point(asked: Asked, random: Random) -> Any:
    return {"x": random.random(), "y": random.random()}


def _rank(asked: Asked, random: Random) -> Any:
    return random.sample([option.value for option in asked.options], len(asked.options))


def _text(asked: Asked, random: Random) -> Any:
    shortest = getattr(asked.question, "min_length", 1)
    text = _FILLER * (shortest // len(_FILLER) + 2) if shortest >= len(_FILLER) else _FILLER
    longest = getattr(asked.question, "max_length", len(text))
    return text[: longest - 1] + "." if len(text) > longest else text


_GUESSES: dict[str, Callable[[Asked, Random], Any]] = {
    "one": _one,
    "scale": _one,
    "many": _many,
    "grid": _grid,
    "number": _number,
    "point": _point,
    "rank": _rank,
    "text": _text,
}
