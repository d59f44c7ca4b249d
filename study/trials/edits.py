"""One agent's clip ends on an edit. The key is whether the agent copes with it."""

from rightreason.study.problem import Problem, Problems
from rightreason.study.questions.base import Choice
from rightreason.study.spec.stimuli import View
from rightreason.study.spec.trials import Trial

OUTCOMES = ("copes", "fails")


class EditTrial(Trial):
    form = "edits"
    takes = ("count", "edits", "donor")
    measures_key = True
    lends_play = False

    def view_problems(self, name: str, view: View) -> Problems:
        if view.summary or view.overlay not in (None, "saliency", "action-values"):
            message = f"must follow one stretch of play, unlike the view '{name}'."
            yield Problem(f"{self.where}.edits", message)

    def key_problems(self, judgement: Choice) -> Problems:
        for value in OUTCOMES:
            if value not in judgement.values:
                message = f"needs an option with the value '{value}', for the edits' key."
                yield Problem(f"questions[{judgement.id}].options", message)
