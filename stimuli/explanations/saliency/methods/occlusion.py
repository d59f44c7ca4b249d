"""Zeiler and Fergus 2014, through Captum: slide a blank square over the frame."""

from captum.attr import Occlusion

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores
from rightreason.stimuli.play.episode import Step

WINDOW, STRIDE = 10, 5


def occlusion(agent: Agent, step: Step) -> Scores:
    """The size of each output's mean change. The square has the frame's median grey."""
    probe = Probe.of(agent, step)
    targets = probe.targets()
    changes = Occlusion(lambda frames: probe(frames)[:, list(targets.values())]).attribute(
        probe.frame[None],
        sliding_window_shapes=(WINDOW, WINDOW),
        strides=STRIDE,
        baselines=float(probe.frame.median()),
        perturbations_per_eval=probe.batch,
    )
    return as_scores(dict(zip(targets, changes.abs(), strict=True)))
