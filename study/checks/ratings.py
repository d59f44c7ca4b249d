"""Ratings that would not mean what the researcher meant. These stop no stored study."""

from collections.abc import Iterator, Mapping

from rightreason.study.items import ItemSheet
from rightreason.study.problem import Problem, Problems
from rightreason.study.questions.labelled import Labelled
from rightreason.study.spec.study import Study


def rating_problems(study: Study, sheets: Mapping[str, ItemSheet]) -> Problems:
    for question in study.questions:
        if isinstance(question, Labelled):
            key = f"questions[{question.id}].labels"
            yield from (Problem(key, each) for each in _misnumbered(study, question))
    for grid, sheet in sheets.items():
        yield from (Problem(f"questions[{grid}].file", doubt) for doubt in sheet.doubts)
        for scale in (each for each in study.scales if each.question == grid):
            marked = {item.value for item in sheet.items if item.reverse}
            if marked.intersection(scale.rows or marked) - set(scale.reverse):
                yield Problem(
                    f"scales[{scale.name}].reverse",
                    f"lacks items that the column '{sheet.marks}' marks, because the frozen plan "
                    "does. To reverse them, name that column 'reverse' and write yes or no in it; "
                    "the report will list the deviation. To keep the plan, delete the column.",
                )


def unread_columns(sheets: Mapping[str, ItemSheet]) -> Problems:
    for grid, sheet in sheets.items():
        for name in sheet.unread:
            yield Problem(f"questions[{grid}].file", f"its column '{name}' is not read.")


def _misnumbered(study: Study, question: Labelled) -> Iterator[str]:
    if question.hides_its_numbers:
        yield (
            "are numbers, but the answers would be their places from 1. Space them evenly and "
            "add `label_numbers = true`, or label the points in words."
        )
    elif question.numbers != question.points and _is_compared(study, question):
        yield (
            f"count from {question.numbers[0]}, but `correct`, keys and `show_if` count the places "
            "from 1. Add `label_numbers = true`, and give those as the numbers on the labels."
        )


def _is_compared(study: Study, question: Labelled) -> bool:
    """Whether the study file names one of its points."""
    parts = (*study.pages, *study.blocks, *study.trials, *study.questions)
    return (
        question.correct is not None
        or question in study.scored_questions()
        or any(question.id in part.show_if for part in parts)
    )
