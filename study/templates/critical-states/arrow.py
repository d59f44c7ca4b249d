"""An explanation of the kind "own": an arrow from the robot to the square that it chooses."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from rightreason import Agent

SQUARE = 48
WAYS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


def chosen_move(agent: Agent, steps: Sequence[Any]) -> Iterator[Image.Image]:
    for step in steps:
        robot = (step.observation[-2:].numpy() + 0.5) * SQUARE
        ahead = np.array(WAYS[agent.game.action_names[step.logits.argmax()]])
        base, aside = robot + 13 * ahead, 15 * ahead[::-1]
        corners = np.ravel([base + aside, base - aside, base + 24 * ahead]).tolist()
        picture = Image.fromarray(step.screen)
        ImageDraw.Draw(picture).polygon(corners, fill=(255, 105, 215), outline="black", width=2)
        yield picture
