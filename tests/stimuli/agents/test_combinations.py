"""MultiDiscrete and MultiBinary actions are played, masked and named as their library has them."""

from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

from rightreason import Agent, Episode, UserError, evaluate
from rightreason.stimuli.explanations.saliency.catalogue import find_method

DIALS, BUTTONS = spaces.MultiDiscrete([3, 2, 4]), spaces.MultiBinary(3)


class Desk(gymnasium.Env):
    """Every action earns a reward of its own. A mask forbids one choice of each part."""

    render_mode = "rgb_array"
    observation_space = spaces.Box(-9, 9, (4,))

    def __init__(self, actions, masks=False):
        self.action_space = actions
        if masks:
            sizes = getattr(actions, "nvec", [2] * 3)
            self.action_masks = lambda: np.hstack([np.arange(n) != self.time % 3 for n in sizes])

    def look(self):
        return self.np_random.uniform(-9, 9, 4).astype(np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.look(), {}

    def step(self, action):
        self.time += 1
        return self.look(), float(np.dot(action, [100, 10, 1])), self.time == 9, False, {}

    def render(self):
        return np.full((16, 16, 3), (20 * self.time, 99, 0), np.uint8)


@pytest.mark.parametrize("actions", [DIALS, BUTTONS])
@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_a_model_plays_its_own_actions_with_their_own_chances(algorithm, actions):
    masks = algorithm is MaskablePPO
    env = Desk(actions, masks)
    model = algorithm("MlpPolicy", env, seed=0)
    model.policy.action_net.weight.data *= 100
    agent = Agent.from_gymnasium(partial(Desk, actions, masks), model)
    seen, _ = env.reset(seed=3)
    for step in Episode(agent, 3).play():
        more = {"action_masks": env.action_masks()} if masks else {}
        action, _ = model.predict(seen, deterministic=True, **more)
        theirs = model.policy.get_distribution(torch.tensor(seen[None]), **more)
        chance = theirs.log_prob(torch.tensor(action[None]).float()).exp().item()
        assert step.logits.softmax(0)[step.action].item() == pytest.approx(chance, abs=1e-5)
        seen, reward, *_ = env.step(action)
        assert step.reward == reward


def test_a_function_gives_each_part_and_the_parts_have_names():
    dials = partial(Desk, spaces.MultiDiscrete([3, 2, 2], start=[-1, 0, 5]))
    names = ["left", "", "right", "walk", "run", "", "fire"]

    def choose(*parts, make=dials, **more):
        return Agent.from_gymnasium(make, lambda s: [parts] * len(s), outputs="actions", **more)

    def first(agent):
        step = Episode(agent, 0).step()
        return step.reward, agent.game.action_names[step.action]

    assert first(choose(-1, 1, 6)) == (-84, "action -1,1,6")
    assert first(choose(0, 1, 6, action_names=names)) == (16, "run + fire")
    buttons = partial(choose, make=partial(Desk, BUTTONS), action_names=["a", "b", "c"])
    assert (first(buttons(1, 0, 1)), first(buttons(0, 0, 0))) == ((101, "a + c"), (0, "none"))
    with pytest.raises(UserError, match="whole actions in MultiDiscrete"):
        choose(2, 1, 6)
    with pytest.raises(UserError, match="a list of 7 action_names"):
        choose(0, 1, 6, action_names=["a"])


def test_buttons_are_sampled_apart_and_saliency_finds_what_presses_them():
    def press(seen):
        return torch.stack([seen[:, 2] * 1e3, seen[:, 0] * 0 - 99, seen[:, 0] * 0], 1)

    agent = Agent.from_gymnasium(partial(Desk, BUTTONS), press, outputs="logits")
    steps = [step for seed in range(10) for step in Episode(agent, seed).play()]
    assert all(step.reward // 10 == 10 * (step.observation[2] > 0) for step in steps)
    assert 0.35 < np.mean([step.reward % 10 for step in steps]) < 0.65
    scores = find_method("perturbation")(agent, steps[0])["actor"]
    assert np.flatnonzero(scores).tolist() == [2]
    assert evaluate(agent, 1).scores == (sum(step.reward for step in steps[:9]),)


def test_too_many_combinations_are_refused():
    with pytest.raises(UserError, match="1,048,576 combinations"):
        Agent.from_gymnasium(partial(Desk, spaces.MultiBinary(20)), abs, outputs="logits")
