"""Puri et al. 2020: a site matters if blurring it hurts the chosen action, and that one alone."""

import torch

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores
from rightreason.stimuli.explanations.saliency.sweep import sweep
from rightreason.stimuli.play.episode import Step
from rightreason.study.errors import UserError


def sarfa(agent: Agent, step: Step, draft: bool = False) -> Scores:
    if agent.outputs == "actions":
        raise UserError(
            f"sarfa weighs the chosen action against the others, and {agent.card.name} gives only "
            "its action. Use 'perturbation'."
        )
    probe = Probe.of(agent, step)
    # A confident policy's probabilities differ from 1 by less than single precision holds.
    before = probe.unchanged()[:-1].cpu().double()
    after = before + sweep(probe, draft)[..., :-1].cpu().double()
    chosen = int(before.argmax())
    fall = (before.softmax(-1) - after.softmax(-1))[..., chosen].clamp(min=0)
    others = torch.arange(len(before)) != chosen
    was, now = before[others].log_softmax(-1), after[..., others].log_softmax(-1)
    similarity = 1 / (1 + (was.exp() * (was - now)).sum(-1))
    return as_scores({"actor": 2 * similarity * fall / (similarity + fall)})
