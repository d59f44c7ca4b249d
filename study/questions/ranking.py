from random import Random
from typing import Any, Literal

from pydantic import JsonValue

from rightreason.study.questions.base import BadAnswer, Choice, Widget
from rightreason.study.questions.form import NOT_OFFERED, Form


class Ranking(Choice):
    """Put all options in order. The answer lists their values, the first rank first."""

    template = "rank"
    usual_help = "rank_help"
    seconds = 20
    summary = "ranks"
    kind: Literal["ranking"]

    def read(self, asked: Widget, form: Form) -> Any:
        places = [form.only(f"{asked.widget}-{at}") for at in range(len(asked.options))]
        if not any(places):
            return None
        # A place given twice, or to none, leaves an option out, which `parse` refuses.
        holders = dict(zip(places, asked.options, strict=True))
        ranked = [holders.get(str(place)) for place in range(1, len(places) + 1)]
        return [option.value for option in ranked if option] or NOT_OFFERED

    def guess(self, asked: Widget, random: Random) -> Any:
        return random.sample([option.value for option in asked.options], len(asked.options))

    def parse(self, value: Any) -> JsonValue:
        ranked = self.several(value)
        if set(ranked) != set(self.values):
            raise BadAnswer("answer_rank_all")
        return list(ranked)
