"""Memory saliency (Greydanus et al. 2018): how much a decision leans on what is remembered."""

from dataclasses import replace

import torch
from torch import nn

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.probe import Probe, half_squares
from rightreason.stimuli.play.episode import Step
from rightreason.study.errors import UserError

KEPT = 0.99


@torch.no_grad()
def memory_saliency(agent: Agent, step: Step) -> float:
    """The actor's score for shrinking an LSTM's cell state, or any other memory, by 1%."""
    probe = Probe.of(agent, step)
    if not len(probe.memory):
        raise UserError(f"{agent.card.name} has no memory. Choose a recurrent agent.")
    is_lstm = isinstance(getattr(probe.policy, "cell", None), nn.LSTMCell)
    shrunk = probe.memory.clone()
    shrunk[len(shrunk) // 2 if is_lstm else 0 :] *= KEPT
    faded = replace(probe, memory=shrunk)
    return float(half_squares(faded.unchanged() - probe.unchanged())["actor"])
