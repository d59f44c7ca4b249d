"""Your agents. The study file names each as "agents.py:FUNCTION".

These two balance a pole with hand-set weights, so that the study renders as it is. For an agent of
your own, load it in the function. Paths are relative to this file:

    def mine():
        from stable_baselines3 import PPO

        return rightreason.Agent.from_gymnasium(cartpole, PPO.load("ppo.zip"))
"""

import gymnasium
import torch

import rightreason


class Slope(gymnasium.Wrapper):
    """Pulls the cart to the right at every step."""

    def __init__(self, env: gymnasium.Env, pull: float) -> None:
        super().__init__(env)
        self.pull = pull

    def step(self, action: int) -> tuple:
        cart = self.env.unwrapped
        cart.state[1] += self.pull
        return self.env.step(action)


def cartpole(pull: float = 0.0) -> gymnasium.Env:
    """The `changes` under [measure] arrive here."""
    return Slope(gymnasium.make("CartPole-v1", render_mode="rgb_array"), pull)


def linear(*weights: float) -> torch.nn.Module:
    """Logits for "left" and "right", from cart position, cart speed, pole angle and pole spin."""
    layer = torch.nn.Linear(4, 2, bias=False)
    layer.weight.data = torch.tensor([[-weight for weight in weights], weights])
    return layer


def watches_all() -> rightreason.Agent:
    policy = linear(0.6, 1.0, 10.0, 2.0)
    return rightreason.Agent.from_gymnasium(cartpole, policy, outputs="logits", greedy=True)


def watches_pole() -> rightreason.Agent:
    policy = linear(0.0, 0.0, 10.0, 2.0)
    return rightreason.Agent.from_gymnasium(cartpole, policy, outputs="logits", greedy=True)
