"""What a page's templates need worked out: the stimuli's grid, and each question's trimmings."""

from math import ceil
from typing import Any, NamedTuple

from rightreason.study.conditions import Limits, meets
from rightreason.study.plan.branching import leaders
from rightreason.study.plan.pages import Asked, Page

_LANDSCAPE, _UPRIGHT = 1.2, 0.75
_COARSE_PIXELS = 128
# More pictures' heights than this, side by side, outgrow the usual width of a page.
_USUAL_SPAN = 1.9


class Screens(NamedTuple):
    videos: int
    columns: int
    phone_columns: int
    phone_rows: int
    widest: float
    """The largest ratio of width to height that a stimulus is given room for."""
    height: str
    """The most that one stimulus takes of the window."""
    wide: bool
    wipe: bool
    """Two pictures lie on each other, with a slider between them."""
    coarse: bool
    """All are so small that smoothing them would only blur them."""


def screens(page: Page) -> Screens:
    count, widest = len(page.shown), max(s.narrowest or s.width / s.height for s in page.shown)
    pictures = [shown.media for shown in page.shown] == ["image", "image"]
    clicked = any(asked.question.marks_point for asked in page.asked)
    wipe = "slider" in page.controls and pictures and not clicked
    if widest > _LANDSCAPE:
        columns, phone_columns = {4: 2}.get(count, min(count, 3)), 1 if count <= 3 else 2
    else:
        columns, phone_columns = count if count <= 4 else 3, {4: 2}.get(count, min(count, 3))
    wide = (1 if wipe else columns) * widest > _USUAL_SPAN
    # What a view adds under the game may take more of the window.
    taller = max(_UPRIGHT / widest, 1) if page.shown[0].narrowest else 1
    height = f"{min(52 * taller, 80) if columns == count else 36:.0f}vh"
    coarse = all(shown.width <= _COARSE_PIXELS for shown in page.shown)
    videos = sum(shown.media == "video" for shown in page.shown)
    phone = (phone_columns, ceil(count / phone_columns))
    return Screens(videos, columns, *phone, round(widest, 4), height, wide, wipe, coarse)


def fits_two_columns(asked: Asked) -> bool:
    """Not a pick: in a right-to-left study its stimuli would be listed against their order."""
    short = all(len(option.label) <= 36 for option in asked.options)
    return short and len(asked.options) > 3 and not asked.question.picks_stimulus


def follows(page: Page, asked: Asked) -> list[list[dict[str, Any]]]:
    """A question's conditions on those above it, by the positions of their options."""
    conditions = []
    for name in asked.follows:
        condition, ways = asked.question.show_if[name], []
        excludes = isinstance(condition, Limits)
        for leader in leaders(page, asked, name):
            kind = int if leader.question.numeric else str
            met = [meets(kind(option.value), condition) for option in leader.options]
            calling = [at for at, holds in enumerate(met) if holds]
            barring = [at for at, holds in enumerate(met) if excludes and not holds]
            ways.append({"name": leader.widget, "any": calling, "none": barring})
        conditions.append(ways)
    return conditions
