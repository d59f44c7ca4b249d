"""A released import path."""

from rightreason.stimuli.evaluation import evaluate

__all__ = ["evaluate"]
