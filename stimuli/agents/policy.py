"""What rightreason needs from a network."""

from typing import Literal, NamedTuple, Protocol

from torch import Tensor

Outputs = Literal["logits", "q-values", "actions"]


class Output(NamedTuple):
    logits: Tensor
    """[batch, actions]. They are what the agent's `outputs` says: perhaps Q-values, or actions."""
    value: Tensor
    """[batch]"""
    memory: Tensor
    """[batch, memory size], to pass in with the next observation."""


class Policy(Protocol):
    """A pure function of observation and memory. Without memory, its size is 0."""

    def initial_memory(self, batch: int) -> Tensor: ...

    def __call__(self, observation: Tensor, memory: Tensor) -> Output:
        """`observation` is [batch, frames, height, width] in [0, 1], the newest frame last.

        For a Gymnasium environment it is that one's observations, as floats.
        """
        ...
