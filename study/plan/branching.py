"""Fitting a planned page to what its participant has answered."""

from collections.abc import Mapping

from pydantic import JsonValue

from rightreason.study.conditions import Conditions, Earlier, all_met
from rightreason.study.plan.pages import Asked, Page


def _looking_back(asked: Asked) -> Conditions:
    return {name: c for name, c in asked.question.show_if.items() if name not in asked.follows}


def is_conditional(page: Page) -> bool:
    parts = (page, *page.instructions, *(asked.question for asked in page.asked))
    return any(part.show_if for part in parts)


def depends_on(page: Page) -> set[str]:
    """The questions of earlier pages whose answers decide what this page holds."""
    conditions = [*page.show_if, *(each.show_if for each in page.instructions)]
    asked = (_looking_back(each) for each in page.asked if each.question.show_if)
    return {name for each in (*conditions, *asked) for name in each}


def fitted(page: Page, earlier: Earlier) -> Page | None:
    """The page for someone with these answers, or None if they pass it by."""
    if not all(all_met(conditions, earlier) for conditions in page.show_if):
        return None
    earlier = {**earlier, **page.given}
    asked: list[Asked] = []
    unasked = list(page.unasked)
    for each in page.asked:
        followed = set(each.follows) <= {above.question.id for above in asked}
        (asked if followed and all_met(_looking_back(each), earlier) else unasked).append(each)
    # A step goes with its questions, unless it shows a test, or the trial's feedback follows it.
    has_news = page.feedback or (page.shows and page.shown)
    stands_alone = has_news if page.trial_step else page.text or page.shown
    if page.asked and not (asked or stands_alone):
        return None
    instructions = tuple(each for each in page.instructions if all_met(each.show_if, earlier))
    parts = {"asked": tuple(asked), "unasked": tuple(unasked), "instructions": instructions}
    return page.model_copy(update=parts)


def leaders(page: Page, asked: Asked, name: str) -> list[Asked]:
    """Where the question `name` stands above this one. Two with `each` go by stimulus."""
    return [
        other
        for other in page.asked
        if other.question.id == name
        and (None in (asked.side, other.side) or asked.side == other.side)
    ]


def is_put(page: Page, asked: Asked, answers: Mapping[str, JsonValue]) -> bool:
    """Whether the answers above it on its page, by `Asked.name`, call for this question."""
    above = {
        name: [answers.get(leader.name) for leader in leaders(page, asked, name)]
        for name in asked.follows
    }
    return all_met({name: asked.question.show_if[name] for name in asked.follows}, above)
