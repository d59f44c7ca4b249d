"""CleanRL's networks, whose methods sample an action and keep to themselves what they drew from."""

from typing import Any

import torch
from torch import Tensor, nn

from rightreason.stimuli.agents.own_policy import OwnPolicy
from rightreason.stimuli.agents.policy import Outputs
from rightreason.stimuli.agents.sb3 import PASS_A_FUNCTION


class CleanRlModule(nn.Module):
    """Calls the network's own method, which scales its input, and listens to the last layer."""

    memory_size = 0
    outputs: Outputs = "logits"

    def __init__(self, network: Any, head: str) -> None:
        super().__init__()
        self.network, self.head = network.eval(), head

    def listen(self, method: Any, *arguments: Any) -> tuple[Tensor, Any]:
        heard: list[Tensor] = []
        head = getattr(self.network, self.head)
        with head.register_forward_hook(lambda _, __, output: heard.append(output)):
            result = method(*arguments)
        return heard[-1], result

    def forward(self, observation: Tensor) -> Any:
        return self.listen(self.network.get_action, observation)[0]

    def check_against(self, ours: OwnPolicy, sample: Tensor) -> None:
        pass


class Ppo(CleanRlModule):
    def __init__(self, network: Any, head: str) -> None:
        super().__init__(network, head)
        self.outputs = "actions" if head == "actor_mean" else "logits"
        if lstm := getattr(network, "lstm", None):
            self.memory_size = 2 * lstm.num_layers * lstm.hidden_size

    def forward(self, observation: Tensor, memory: Tensor | None = None) -> Any:
        outputs, (_, _, _, value, *state) = self._act(observation, memory)
        if not state:
            return outputs, value
        return outputs, value, torch.stack(state[0]).permute(2, 0, 1, 3).flatten(1)

    def _act(self, observation: Tensor, memory: Tensor | None) -> tuple[Tensor, Any]:
        recurrent: tuple[Any, ...] = ()
        if memory is not None and self.memory_size:
            state = memory.unflatten(1, (2, self.network.lstm.num_layers, -1)).permute(1, 2, 0, 3)
            recurrent = tuple(state.contiguous()), memory.new_zeros(len(memory))
        return self.listen(self.network.get_action_and_value, observation, *recurrent)

    @torch.no_grad()
    def check_against(self, ours: OwnPolicy, sample: Tensor) -> None:
        """People edit these scripts, and may mask or squash what the last layer gives."""
        memory = ours.initial_memory(len(sample))
        outputs = ours(sample, memory).logits
        with ours.errors:
            action, log_chance, entropy, *_ = self._act(ours.layout.decode(sample), memory)[1]
            if self.outputs == "actions":
                normal = torch.distributions.Normal(outputs, self.network.actor_logstd.exp())
                found, given = normal.log_prob(action).sum(1), log_chance
            else:
                found, given = torch.distributions.Categorical(logits=outputs).entropy(), entropy
        if not torch.allclose(found, given.reshape(-1), rtol=1e-3, atol=1e-4):
            raise ours.errors.error(f"changes what its `{self.head}` gives. {PASS_A_FUNCTION}")


class C51(CleanRlModule):
    outputs: Outputs = "q-values"

    def forward(self, observation: Tensor) -> Tensor:
        atoms = self.network.atoms
        return super().forward(observation).unflatten(1, (-1, len(atoms))).softmax(2) @ atoms


class Sac(CleanRlModule):
    outputs: Outputs = "actions"

    def forward(self, observation: Tensor) -> Tensor:
        return self.network.get_action(observation)[2]


MODULES = {
    ("actor_mean", "actor_logstd", "get_action_and_value"): Ppo,
    ("actor", "get_action_and_value"): Ppo,
    ("network", "atoms", "get_action"): C51,
    ("fc_mean", "fc_logstd", "action_scale", "action_bias", "get_action"): Sac,
    ("fc_logits", "conv", "fc1", "get_action"): CleanRlModule,
}
"""By the network's attributes, of which the first is its last layer."""


def cleanrl_module(network: Any) -> CleanRlModule | None:
    """None for any other policy. The networks of DQN, DDPG and TD3 are plain modules."""
    if not isinstance(network, nn.Module):
        return None
    has_forward = type(network).forward is not nn.Module.forward
    for names, module in MODULES.items():
        # Only SAC's actors come with a `forward`, and theirs leaves out the scaling.
        if all(hasattr(network, name) for name in names):
            return None if has_forward and module in (Ppo, C51) else module(network, names[0])
    return None
