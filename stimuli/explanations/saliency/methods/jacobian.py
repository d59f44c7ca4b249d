"""Wang et al. 2016: the squared gradient of an output at each pixel."""

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores
from rightreason.stimuli.play.episode import Step


def jacobian(agent: Agent, step: Step) -> Scores:
    probe = Probe.of(agent, step)
    gradients = probe.gradients(probe.frame[None])
    return as_scores(
        {head: probe.places.mean(each[0].square()) for head, each in gradients.items()}
    )
