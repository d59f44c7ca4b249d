"""A researcher's own videos or pictures, with the key that they give."""

from collections.abc import Collection, Hashable, Sequence
from typing import ClassVar

from rightreason.study.problem import Problem, Problems, unknown
from rightreason.study.spec.stimuli import PLAIN, Pair, View
from rightreason.study.spec.trials import Trial


class OwnFilesTrial(Trial):
    form = "your own files"
    takes: ClassVar[tuple[str, ...]] = ("key", "null")
    refusals = Trial.refusals | {"predict": "needs agents. For files of your own, give `keys`."}
    is_filmed = False

    @property
    def size(self) -> int:
        return len(self.stimuli)

    @property
    def scene(self) -> Hashable:
        return frozenset(stimulus.file for stimulus in self.stimuli)

    def problems(self, pairs: Sequence[Pair], views: Collection[str]) -> Problems:
        key, others = f"{self.where}.stimuli", [view for view in views if view != PLAIN]
        if len(set(self.roles)) < self.size:
            yield Problem(key, "give each stimulus its own `role`.")
        for number, stimulus in enumerate(self.stimuli, 1):
            yield from unknown(f"{key}[{number}].views", "view", stimulus.views, others)
        if len({stimulus.next is None for stimulus in self.stimuli}) > 1:
            yield Problem(key, "give every stimulus a `next`, or none.")
        if self.null and (self.key or self.size == 1):
            yield Problem(f"{self.where}.null", "a null trial has several stimuli and no `key`.")

    def view_problems(self, name: str, view: View) -> Problems:
        for number, stimulus in enumerate(self.stimuli, 1):
            if name not in stimulus.views:
                message = f"has no file for the view '{name}', in which it is shown."
                yield Problem(f"{self.where}.stimuli[{number}].views", message)
