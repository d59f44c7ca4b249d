"""A baseline that ignores the agent: the Sobel gradient of the frame (Adebayo et al. 2018)."""

import numpy as np
from scipy.ndimage import sobel

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.play.episode import Step


def edges(agent: Agent, step: Step) -> Scores:
    frame = step.observation[-1].numpy()
    return {"actor": np.hypot(sobel(frame, axis=0), sobel(frame, axis=1))}
