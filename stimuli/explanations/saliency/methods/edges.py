"""A baseline that ignores the agent: the Sobel gradient of the frame (Adebayo et al. 2018)."""

import cv2
import numpy as np
from scipy.ndimage import sobel

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Map, Scores
from rightreason.stimuli.explanations.saliency.places import older_frames
from rightreason.stimuli.play.episode import Step
from rightreason.study.errors import UserError


def edges(agent: Agent, step: Step) -> Scores:
    layout = agent.game.frame_layout
    if not layout.pictures:
        raise UserError(f"'edges' needs a picture, and {agent.card.name} sees none. Use 'motion'.")
    older = older_frames(layout, step.observation, step.previous)
    newest = layout.frame_of(step.observation).masked_fill(older, 0).numpy()
    maps = [
        _edges(cv2.resize(grey, part.grid[::-1], interpolation=cv2.INTER_AREA)).ravel()
        for part in layout.pictures
        for grey in [part.planes(newest).mean(0)]
    ]
    features = np.zeros(len(layout.features), np.float32)
    return {"actor": np.concatenate([*maps, features]).reshape(layout.map_shape)}


def _edges(frame: np.ndarray) -> Map:
    return np.hypot(sobel(frame, axis=0), sobel(frame, axis=1))
