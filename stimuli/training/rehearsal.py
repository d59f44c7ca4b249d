"""Distillation with augmentation: each decision is kept, and learnt from in several guises."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.games.cues import Box
from rightreason.stimuli.training.arena import Arena
from rightreason.stimuli.training.augmentation import augment
from rightreason.stimuli.training.settings import Hyperparameters

REMEMBERED = 32_768
RAMP = 0.25
"""The changes reach their full strength after this share of the run."""


class Rehearsal:
    def __init__(self) -> None:
        self._kept: list[Tensor] = []
        self._stored = 0

    def __call__(
        self, network: ConvNetwork, arena: Arena, settings: Hyperparameters
    ) -> Iterator[Tensor]:
        with torch.no_grad():
            batch = arena.gather()
        self._keep([each.flatten(0, 1) for each in (batch.frames, batch.targets, batch.returns)])
        strength = min(arena.steps / (RAMP * settings.steps), 1)
        ignored = [arena.preprocessing.region(Box(*box)) for box in settings.ignored]
        for _ in range(settings.epochs * batch.actions.numel() // settings.minibatch):
            chosen = torch.randint(min(self._stored, REMEMBERED), (settings.minibatch,))
            frames, targets, returns = (kept[chosen] for kept in self._kept)
            seen = augment(frames, ignored, strength, arena.random)
            logits, values, _ = network(seen, network.initial_memory(len(seen)))
            imitation = functional.cross_entropy(logits, targets)
            yield imitation + settings.value_weight * functional.huber_loss(values, returns)

    def _keep(self, fields: list[Tensor]) -> None:
        self._kept = self._kept or [f.new_empty(REMEMBERED, *f.shape[1:]) for f in fields]
        places = (self._stored + torch.arange(len(fields[0]))) % REMEMBERED
        for kept, field in zip(self._kept, fields, strict=True):
            kept[places] = field
        self._stored += len(places)
