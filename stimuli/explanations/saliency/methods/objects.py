"""Iyer et al. 2018: paint one object in the background colour, and see how far the outputs move."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.games.preprocessing import as_observation
from rightreason.stimuli.play.episode import Step
from rightreason.study.errors import UserError

Labels = NDArray[np.int32]

RIM = 2
"""Background pixels round an object that take its score: an overlay cannot brighten white."""


def object_removal(agent: Agent, step: Step) -> Scores:
    """Screen-sized maps, in which each pixel of an object holds that object's score."""
    if agent.environment:
        raise UserError(
            "'object' paints objects out of the screen, and cannot tell what a Gymnasium "
            "environment would then observe. Use 'occlusion' or 'perturbation'."
        )
    probe, preprocessing = Probe.of(agent, step), agent.preprocessing
    labels, background = find_objects(step.screen, preprocessing.rows)
    frames = [preprocessing.shrink(step.screen)]
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        painted = step.screen.copy()
        painted[box][labels[box] == label] = background
        frames.append(preprocessing.shrink(painted))
    batch = torch.from_numpy(as_observation(np.stack(frames))).to(probe.frame)
    answers = probe.answers(batch.split(probe.batch))
    changes = answers - answers[0]
    by_label = as_scores({"actor": changes[:, :-1].norm(dim=1), "critic": changes[:, -1].abs()})
    maps = {head: scores[labels] for head, scores in by_label.items()}
    seen = slice(*preprocessing.rows)
    for scores in maps.values():
        grown = ndimage.maximum_filter(scores[seen], size=2 * RIM + 1)
        np.copyto(scores[seen], grown, where=labels[seen] == 0)
    return maps


def find_objects(screen: Screen, rows: tuple[int, int]) -> tuple[Labels, NDArray[np.uint8]]:
    """Number the connected patches of one colour from 1; the commonest colour is background."""
    seen = screen[slice(*rows)]
    codes = seen.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], dtype=np.int32)
    colours, first, counts = np.unique(codes, return_index=True, return_counts=True)
    labels = np.zeros(screen.shape[:2], dtype=np.int32)
    numbered = 0
    for colour in np.delete(colours, counts.argmax()):
        patch = codes == colour
        patches, count = ndimage.label(patch, structure=np.ones((3, 3)))
        labels[slice(*rows)][patch] = patches[patch] + numbered
        numbered += count
    return labels, seen.reshape(-1, 3)[first[counts.argmax()]]
