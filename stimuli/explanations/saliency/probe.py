"""Asking a policy what it would have said to another frame."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.policy import Policy
from rightreason.stimuli.devices import check_device
from rightreason.stimuli.explanations.saliency.method import HEADS, Scores
from rightreason.stimuli.explanations.saliency.places import Places, older_frames, places_of
from rightreason.stimuli.games.gym.masks import mask_entries
from rightreason.stimuli.games.layout import ObservationLayout
from rightreason.stimuli.play.episode import Step
from rightreason.study.errors import UserError

CPU_BATCH, ACCELERATOR_BATCH = 16, 512
SMALL_BATCHES = {2**12: 256, 2**14: 32}
"""By an observation's most numbers. With so few, calling the network costs as much as its sums."""
LARGE_OBSERVATION = 2**20
"""With more numbers than this, a batch is smaller in proportion."""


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
    """One decision, with the memory, the older frames and the action mask held as they were."""

    policy: Policy
    observation: Tensor
    memory: Tensor
    layout: ObservationLayout
    """Of the frame."""
    heads: tuple[str, ...] = HEADS
    is_continuous: bool = False
    previous: Tensor | None = None
    """The observation of the decision before."""
    allowed: Tensor | None = None
    """The actions that answers hold, if some are forbidden."""
    has_q_values: bool = False
    held: Tensor | None = None
    """The observation's entries that are the mask or older frames, if it has any."""

    @classmethod
    def of(cls, agent: Agent, step: Step) -> "Probe":
        policy = agent.policy
        held = chain(policy.parameters(), policy.buffers()) if isinstance(policy, nn.Module) else ()
        device = next(iter(held), step.observation).device
        probe = cls(
            policy,
            step.observation.to(device),
            step.memory.to(device),
            agent.game.frame_layout,
            HEADS if agent.card.critic else ("actor",),
            agent.is_continuous,
            step.previous,
        )
        if (game := agent.environment) is None:
            return probe
        allowed = step.logits.isfinite().to(device)
        entries = torch.from_numpy(mask_entries(game.layout, game.mask_width))
        entries |= older_frames(game.layout, step.observation, step.previous)
        return replace(
            probe,
            allowed=None if allowed.all() else allowed,
            has_q_values=agent.outputs == "q-values",
            held=entries.to(device) if entries.any() else None,
        )

    @property
    def frame(self) -> Tensor:
        """What a method changes. In Atari that is the newest frame, [height, width]."""
        return cast(Tensor, self.layout.frame_of(self.observation))

    @property
    def is_stack(self) -> bool:
        return self.observation.shape != self.layout.shape

    @property
    def places(self) -> Places:
        return places_of(self.layout, self.frame.device)

    @property
    def batch(self) -> int:
        numbers = self.observation.numel()
        fitting = (batch for most, batch in SMALL_BATCHES.items() if numbers <= most)
        on_cpu = CPU_BATCH if self.is_stack else max(fitting, default=CPU_BATCH)
        most = on_cpu if self.observation.is_cpu else ACCELERATOR_BATCH
        return min(most, max(most * LARGE_OBSERVATION // numbers, 1))

    def __call__(self, frames: Tensor) -> Tensor:
        """The logits and then the value, [n, actions + 1], for n stand-ins for the newest frame."""
        if self.is_stack:
            older = self.observation[:-1].expand(len(frames), -1, -1, -1)
            frames = torch.cat([older, frames[:, None]], dim=1)
        if self.held is not None:
            frames = torch.where(self.held, self.observation, frames)
        logits, value, _ = self.policy(frames, self.memory.repeat(len(frames), 1))
        if self.allowed is not None:
            logits = logits[:, self.allowed]
            value = logits.amax(1) if self.has_q_values else value
        return torch.cat([logits, value[:, None]], dim=1)

    @torch.no_grad()
    def answers(self, batches: Iterable[Tensor]) -> Tensor:
        return torch.cat([self(frames) for frames in batches])

    def unchanged(self) -> Tensor:
        """The answer to the real frame, [actions + 1]."""
        return self.answers([self.frame[None]])[0]

    def targets(self) -> dict[str, Callable[[Tensor], Tensor]]:
        """What each head reads from answers: the value, and the likeliest action's output.

        Of a continuous action it is how far the action goes in the direction that it has now.
        """
        now = self.unchanged()[:-1]
        direction = normalize(now if now.any() else now + 1, dim=0)
        best = int(now.argmax())

        def actor(answers: Tensor) -> Tensor:
            return answers[..., :-1] @ direction if self.is_continuous else answers[..., best]

        targets = {"actor": actor, "critic": lambda answers: answers[..., -1]}
        return {head: targets[head] for head in self.heads}

    @torch.enable_grad()
    def gradients(self, frames: Tensor) -> dict[str, Tensor]:
        """Each head's gradient at each of `frames`."""
        frames, targets = frames.detach().clone().requires_grad_(), self.targets()
        mend = "Use a method such as 'perturbation', which needs none."
        try:
            answers = self(frames)
        except UserError as error:
            raise UserError(f"{error} This method asks it for gradients. {mend}") from error
        gradients = {}
        for head, target in targets.items():
            total, gradient = target(answers).sum(), None
            if total.requires_grad:
                (gradient,) = torch.autograd.grad(
                    total, frames, retain_graph=True, allow_unused=True
                )
            if gradient is None:
                raise UserError(f"This policy has no gradients of its observation. {mend}")
            gradients[head] = gradient
        return gradients


def sized(maps: dict[str, Tensor], signed: bool) -> dict[str, Tensor]:
    """Each head's sizes or, if `signed`, what speaks for and against the action."""
    return {"actor": maps["actor"]} if signed else {head: maps[head].abs() for head in maps}


def half_squares(changes: Tensor) -> dict[str, Tensor]:
    """The paper's scores for changes in the answers: ½‖Δlogits‖² and ½ΔV²."""
    squares = changes.square() / 2
    return {"actor": squares[..., :-1].sum(-1), "critic": squares[..., -1]}


def as_scores(maps: dict[str, Tensor]) -> Scores:
    return {head: scores.detach().float().cpu().numpy().copy() for head, scores in maps.items()}
