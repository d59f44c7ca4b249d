"""Greydanus et al. 2018: blur the frame around a site, and see how far the outputs move."""

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores, half_squares
from rightreason.stimuli.explanations.saliency.sweep import sweep
from rightreason.stimuli.play.episode import Step


def perturbation(agent: Agent, step: Step, draft: bool = False) -> Scores:
    probe = Probe.of(agent, step)
    scores = half_squares(sweep(probe, draft))
    return as_scores({head: scores[head] for head in probe.heads})
