"""A released import path."""

from rightreason.stimuli.games.edits.scene import Refused, Scene

__all__ = ["Refused", "Scene"]
