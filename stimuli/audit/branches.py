"""A released import path."""

from rightreason.stimuli.play.branches import intervene

__all__ = ["intervene"]
