"""Asking a policy what it would have said to another frame."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain

import torch
from torch import Tensor, nn

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.policy import Policy
from rightreason.stimuli.devices import check_device
from rightreason.stimuli.explanations.saliency.method import Scores
from rightreason.stimuli.play.episode import Step
from rightreason.study.errors import UserError

CPU_BATCH, ACCELERATOR_BATCH = 16, 512


def on_device(agent: Agent, device: str) -> Agent:
    """The agent to give to a method, so that it runs there. Play the game with the original."""
    policy, target = agent.policy, check_device(device)
    if target.type == "cpu":
        return agent
    if not isinstance(policy, nn.Module):
        raise UserError(f"{agent.card.name} is not a torch module, so it runs only on the CPU.")
    return replace(agent, network=copy.deepcopy(policy).to(target))


@dataclass(frozen=True)
class Probe:
    """One decision, with the memory and the older frames held as they were."""

    policy: Policy
    observation: Tensor
    memory: Tensor

    @classmethod
    def of(cls, agent: Agent, step: Step) -> "Probe":
        policy = agent.policy
        held = chain(policy.parameters(), policy.buffers()) if isinstance(policy, nn.Module) else ()
        device = next(iter(held), step.observation).device
        return cls(policy, step.observation.to(device), step.memory.to(device))

    @property
    def frame(self) -> Tensor:
        """The newest frame, [height, width]."""
        return self.observation[-1]

    @property
    def batch(self) -> int:
        return CPU_BATCH if self.observation.is_cpu else ACCELERATOR_BATCH

    def __call__(self, frames: Tensor) -> Tensor:
        """The logits and then the value, [n, actions + 1], for n stand-ins for the newest frame."""
        older = self.observation[:-1].expand(len(frames), -1, -1, -1)
        observations = torch.cat([older, frames[:, None]], dim=1)
        logits, value, _ = self.policy(observations, self.memory.repeat(len(frames), 1))
        return torch.cat([logits, value[:, None]], dim=1)

    @torch.no_grad()
    def answers(self, batches: Iterable[Tensor]) -> Tensor:
        return torch.cat([self(frames) for frames in batches])

    def unchanged(self) -> Tensor:
        """The answer to the real frame, [actions + 1]."""
        return self.answers([self.frame[None]])[0]

    def targets(self) -> dict[str, int]:
        """Each head's column in an answer: the likeliest action's logit, and the value."""
        answer = self.unchanged()
        return {"actor": int(answer[:-1].argmax()), "critic": len(answer) - 1}

    @torch.enable_grad()
    def gradients(self, frames: Tensor) -> dict[str, Tensor]:
        """Each head's gradient at each of `frames`."""
        frames = frames.detach().clone().requires_grad_()
        answers = self(frames)
        if not answers.requires_grad:
            raise UserError("This policy has no gradients. Use a method such as 'perturbation'.")
        return {
            head: torch.autograd.grad(answers[:, column].sum(), frames, retain_graph=True)[0]
            for head, column in self.targets().items()
        }


def half_squares(changes: Tensor) -> dict[str, Tensor]:
    """The paper's scores for changes in the answers: ½‖Δlogits‖² and ½ΔV²."""
    squares = changes.square() / 2
    return {"actor": squares[..., :-1].sum(-1), "critic": squares[..., -1]}


def as_scores(maps: dict[str, Tensor]) -> Scores:
    return {head: scores.detach().float().cpu().numpy().copy() for head, scores in maps.items()}
