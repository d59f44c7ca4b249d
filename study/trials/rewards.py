"""One agent plays. The key is the kind of reward that it gathers most of, over many games."""

from rightreason.study.questions.base import Question
from rightreason.study.spec.trials import Trial


class RewardTrial(Trial):
    form = "a key from its rewards"
    takes = ("key", "count", "moments", "donor", "predict")

    def why_unpredictable(self, question: Question, is_null: bool) -> str | None:
        if self.predict[question.id] != "reward":
            return "stops the clip, which 'reward' does not. Ask it in a trial of its own."
        if question.kind != "single" or len(self.offered(question)) < 2:
            return "needs a `single` whose options' values are two or more kinds of reward."
        return None
