"""Saliency as coloured light on the screen."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import repeat

import cv2
import numpy as np

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.placement import on_screen
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.episode import Step
from rightreason.stimuli.video.overlay import blend, find_palette
from rightreason.stimuli.video.writer import at_game_speed

_BEYOND = 1e6
"""Far past full strength, and short of overflowing OpenCV's rounding."""


@dataclass(frozen=True)
class Painter:
    agent: Agent
    """The one that the scores came from."""
    scales: Mapping[str, float]
    """The score that is drawn at full strength, for each head."""
    palette: str = "colourblind"

    def heatmap(self, scores: Scores) -> Screen:
        """One decision's overlay on black."""
        colours, game = find_palette(self.palette), self.agent.atari
        light = np.zeros((*game.shape, 3), dtype=np.uint8)
        for head, raw in scores.items():
            scaled = on_screen(raw, self.agent.preprocessing) / self.scales[head]
            strength = cv2.convertScaleAbs(np.minimum(scaled, _BEYOND), alpha=255)
            colour = colours.colour(head, game.blue)
            channels = [cv2.convertScaleAbs(strength, alpha=level / 255) for level in colour]
            cv2.max(light, cv2.merge(channels), dst=light)
        return light

    def still(self, step: Step, scores: Scores) -> Screen:
        return blend(step.screen, self.heatmap(scores))

    def film(
        self, steps: Iterable[Step], decisions: Iterable[tuple[Scores, int]]
    ) -> Iterator[Screen]:
        """A video's frames. Each of `decisions` is some maps, and how many frames they last."""
        screens = (screen for step in steps for screen in step.film)
        lights = (light for maps, n in decisions for light in repeat(self.heatmap(maps), n))
        for screen, light in at_game_speed(zip(screens, lights, strict=False), self.agent.game):
            yield blend(screen, light)
