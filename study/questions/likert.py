from typing import Literal

from rightreason.study.questions.base import Scale
from rightreason.study.questions.labelled import Labelled


class Likert(Labelled, Scale):
    """Choose a labelled point. The answer is its number: from 1, or as the labels count."""

    kind: Literal["likert"]
