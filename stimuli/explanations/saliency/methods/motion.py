"""A baseline that ignores the agent: what has changed since the decision before."""

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.places import places_of
from rightreason.stimuli.play.episode import Step


def motion(agent: Agent, step: Step) -> Scores:
    if agent.environment:
        places = places_of(agent.environment.layout, step.observation.device)
        return {"actor": places.mean((step.observation - step.previous).abs()).numpy()}
    return {"actor": (step.observation[-1] - step.previous[-1]).abs().numpy()}
