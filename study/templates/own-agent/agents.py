"""Your agents. The study file names each as "agents.py:FUNCTION".

These balance a pole with hand-set weights, so that the study renders as it is. For an agent of
your own, load it in the function. Paths are relative to this file:

    def mine():
        from stable_baselines3 import PPO

        return rightreason.Agent.from_gymnasium(cartpole, PPO.load("ppo.zip"))
"""

import gymnasium
import numpy as np
import torch

import rightreason

FEATURES = ["cart's speed", "pole against the track", "pole against a plumb line", "pole's swing"]
GRAVITY_A_STEP = 9.8 * 0.02


class Slope(gymnasium.Wrapper):
    """A track that pulls the cart to the right at every step. The agent sees `FEATURES`.

    On a level track the two angles are equal, so play cannot show which an agent relies on.
    """

    def __init__(self, env: gymnasium.Env, pull: float) -> None:
        super().__init__(env)
        self.pull = pull
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (len(FEATURES),))

    def reset(self, **settings: object) -> tuple:
        state, info = self.env.reset(**settings)
        return self.seen(state), info

    def step(self, action: int) -> tuple:
        self.env.unwrapped.state[1] += self.pull
        state, *rest = self.env.step(action)
        return self.seen(state), *rest

    def render(self) -> np.ndarray:
        screen = np.array(self.env.render())
        screen[297:302] = 0  # CartPole's own track is too thin for a phone.
        return screen

    def seen(self, state: np.ndarray) -> np.ndarray:
        _, speed, angle, swing = state
        return np.float32([speed, angle, angle + self.pull / GRAVITY_A_STEP, swing])


def cartpole(pull: float = 0.0) -> gymnasium.Env:
    """The `changes` under [measure] arrive here."""
    return Slope(gymnasium.make("CartPole-v1", render_mode="rgb_array"), pull)


def balancer(*weights: float) -> rightreason.Agent:
    """Its logits for "left" and "right" are a weighted sum of `FEATURES`."""
    policy = torch.nn.Linear(len(weights), 2, bias=False)
    policy.weight.data = torch.tensor([[-weight for weight in weights], weights])
    return rightreason.Agent.from_gymnasium(
        cartpole, policy, outputs="logits", greedy=True, feature_names=FEATURES
    )


def watches_all() -> rightreason.Agent:
    return balancer(1.0, 2.0, 28.0, 2.0)


def watches_pole() -> rightreason.Agent:
    """It has no use for the plumb line."""
    return balancer(1.0, 30.0, 0.0, 2.0)


def example() -> rightreason.Agent:
    """For the lesson, so it is not judged."""
    return balancer(1.0, 15.0, 15.0, 2.0)
