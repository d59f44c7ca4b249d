"""Bach et al. 2015: layer-wise relevance propagation, with Captum's epsilon rule."""

from collections.abc import Callable

import torch
from captum.attr import LRP
from captum.attr._utils.lrp_rules import EpsilonRule, IdentityRule
from torch import Tensor, nn

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.chain import (
    Between,
    NoChain,
    as_frame,
    chain_of,
    traced,
)
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.explanations.saliency.probe import Probe, as_scores, sized
from rightreason.stimuli.play.episode import Step
from rightreason.study.errors import UserError

EPSILON = 1e-6


class _PassOn(IdentityRule):
    """Captum's own keeps the outputs' shape, and so cannot follow a layer that flattens."""

    def _create_backward_hook_input(self, inputs: Tensor) -> Callable[[Tensor], Tensor]:
        return lambda _: self.relevance_output[inputs.device].reshape(inputs.shape)


class _PerUnit(EpsilonRule):
    """Gives the relevance of each unit of a layer's input."""

    def _create_backward_hook_input(self, inputs: Tensor) -> Callable[[Tensor], Tensor]:
        return super()._create_backward_hook_input(torch.ones_like(inputs))


@torch.enable_grad()
def lrp(agent: Agent, step: Step, signed: bool = False) -> Scores:
    """A critic that also reads the action, as SAC's does, gets no map."""
    probe = Probe.of(agent, step)
    probe.gradients(probe.frame[None])  # Says why, if there are none.
    frame, maps = probe.frame[None].clone().requires_grad_(), {}
    calls, answer = traced(probe, frame)
    for head, target in probe.targets().items():
        try:
            first, layers = chain_of(calls, target(answer).sum(), frame)
        except NoChain as error:
            if head == "critic":
                continue
            raise UserError(
                f"lrp follows one chain of Linear, Conv2d, pooling and recurrent layers, and "
                f"{agent.card.name} {error}. Use 'integrated-gradients' or 'smoothgrad'."
            ) from None
        for layer in layers:
            layer.rule = _PassOn() if isinstance(layer, Between) else EpsilonRule(EPSILON)
        layers[1].rule = _PerUnit(EPSILON)
        per_unit = LRP(nn.Sequential(*layers)).attribute(first.detach().clone().requires_grad_())
        if probe.layout.pictures:
            # An average frame that the network subtracts is a bias. As input, it would be marked
            # wherever it has a ball or a paddle and the screen has none.
            relevance = frame * torch.autograd.grad(first, frame, per_unit, retain_graph=True)[0]
        else:
            relevance = as_frame(per_unit * first, first, frame)
        maps[head] = probe.places.mean(relevance.detach()[0])
    return as_scores(sized(maps, signed))
