"""A released import path."""

from rightreason.stimuli.play.episode import Episode, Step

__all__ = ["Episode", "Step"]
