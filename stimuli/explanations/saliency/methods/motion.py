"""A baseline that ignores the agent: what has changed since the decision before."""

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.places import older_frames, places_of
from rightreason.stimuli.play.episode import Step


def motion(agent: Agent, step: Step) -> Scores:
    layout = agent.game.frame_layout
    change = layout.frame_of(step.observation - step.previous).abs()
    change[older_frames(layout, step.observation, step.previous)] = 0
    return {"actor": places_of(layout, change.device).mean(change).numpy()}
