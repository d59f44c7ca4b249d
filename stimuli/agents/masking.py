"""A network's outputs under an action mask. Whatever plays or explains reads them from here."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.own_policy import FORBIDDEN
from rightreason.stimuli.agents.policy import Output
from rightreason.stimuli.games.game import Mask

FORBIDDEN_VALUE = -1e8
"""Policies that mask their own Q-values write this or less. Real ones can lie below `FORBIDDEN`."""


def masked(agent: Agent, output: Output, masks: Sequence[Mask | None]) -> Output:
    """Minus infinity for each action that the game forbids, or that the policy itself rules out."""
    if agent.environment is None or agent.outputs == "actions":
        return output
    logits, value, memory = output
    has_masks = agent.environment.masked and any(mask is not None for mask in masks)
    if not has_masks and logits.min().item() > FORBIDDEN:
        return output  # The rest costs a small network's play a tenth of its time.
    lowest = FORBIDDEN if agent.outputs == "logits" else FORBIDDEN_VALUE
    ruled_out = (logits <= lowest) | (logits == FORBIDDEN)
    forbidden = torch.zeros_like(ruled_out)
    for row, mask in enumerate(masks):
        if mask is not None and agent.environment.masked:
            forbidden[row] = torch.from_numpy(~mask)
    either = forbidden | ruled_out
    forbidden = torch.where(either.all(1, keepdim=True), forbidden, either)
    logits = logits.masked_fill(forbidden, -torch.inf)
    if agent.outputs == "q-values":
        value = torch.where(forbidden.any(1), logits.amax(1), value.reshape(-1))
    return Output(logits, value, memory)


@torch.no_grad()
def onlooker_output(agent: Agent, observation: Tensor, memory: Tensor, mask: Mask | None) -> Output:
    """What an agent makes of one observation in another's game, as a batch of one."""
    return masked(agent, Output(*agent.policy(observation[None], memory)), [mask])
