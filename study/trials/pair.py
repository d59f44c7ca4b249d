"""The agents of one of [[pairs]] play side by side."""

from collections.abc import Collection, Sequence

from rightreason.study.problem import Problem, Problems, unknown
from rightreason.study.questions.base import Choice, Question
from rightreason.study.questions.pick import SAME, Pick
from rightreason.study.spec.stimuli import MERITS, Pair
from rightreason.study.spec.trials import Trial


class PairTrial(Trial):
    form = "an agent pair"
    takes = ("key", "count", "moments", "donor", "predict")
    refusals = Trial.refusals | {"edits": "need a single `agent`, not a `pair`."}
    measures_key = True

    @property
    def size(self) -> int:
        return 2

    def pair_in(self, pairs: Sequence[Pair]) -> Pair | None:
        return next((pair for pair in pairs if pair.name == self.pair), None)

    def problems(self, pairs: Sequence[Pair], views: Collection[str]) -> Problems:
        yield from unknown(f"{self.where}.pair", "pair", [self.pair], {p.name: p for p in pairs})
        if pair := self.pair_in(pairs):
            what = "agent in its pair called"
            yield from unknown(f"{self.where}.key", what, [self.key], pair.agents)

    def key_problems(self, judgement: Choice) -> Problems:
        if not isinstance(judgement, Pick):
            yield Problem(self.where, f"compares agents, so '{judgement.id}' must be a `pick`.")

    def why_unpredictable(self, question: Question, is_null: bool) -> str | None:
        if (what := self.predict[question.id]) not in MERITS:
            asked = "the next action" if what == "action" else f"the {what}"
            return f"{asked} needs a single `agent`. Of a pair, ask for score or survival."
        if not isinstance(question, Pick):
            return "compares agents, so the question must be a `pick`."
        if is_null and SAME not in question.values:
            return f"a null pair needs the option '{SAME}'."
        return None
