"""However a mask arrives, nothing plays, ranks or explains a forbidden action."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import rightreason
from rightreason.stimuli.compare.timeline import read_steps
from rightreason.stimuli.explanations.action_values import action_values
from rightreason.stimuli.explanations.counterfactuals.search import counterfactual
from rightreason.stimuli.explanations.saliency.catalogue import find_method
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.play.scoring import Noise, RandomPlay
from rightreason.stimuli.play.stretch import Stretch
from rightreason.study.errors import UserError
from support.players import scores_of

MASK = np.array([1, 1, 0], np.int8)
WAYS = ("method", "info", "observation")


class Corridor(gymnasium.Env):
    """The first feature is on at step 3, and the second at step 8. Action 2 is never allowed."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    render_mode = "rgb_array"
    action_space = spaces.Discrete(3)

    def __init__(self, way, mask=MASK, strict=True):
        self.way, self.mask, self.strict = way, mask, strict
        self.observation_space = seen = spaces.Box(0, 1, (2,))
        if way == "observation":
            self.observation_space = spaces.Dict(action_mask=spaces.Box(0, 1, (3,)), seen=seen)
        if way == "method":
            self.action_masks = lambda: self.mask

    def look(self):
        seen = np.float32([self.time == 3, self.time == 8])
        if self.way == "observation":
            return {"action_mask": self.mask, "seen": seen}, {}
        return seen, {"action_mask": self.mask} if self.way == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.look()

    def step(self, action):
        assert self.mask[action] or not self.strict, "A forbidden action was played."
        self.time += 1
        seen, info = self.look()
        return seen, 1.0, self.time >= 12, False, info

    def render(self):
        return np.full((16, 16, 3), (10 * self.time, 99, 0), np.uint8)


def agent_of(way, outputs="q-values", tempted=9.0, second=-2.0, make=None, **options):
    """Action 0 matters most at step 3. The forbidden one always looks best, most so at step 8."""

    def policy(observation):
        seen = observation["seen"] if way == "observation" else observation
        return seen @ torch.tensor([[3, 0, 0], [0, 0, tempted]]) + torch.tensor([-1, second, 5])

    make = make or (lambda: Corridor(way))
    return rightreason.Agent.from_gymnasium(make, policy, outputs=outputs, **options)


def step_at(agent, index):
    return list(rightreason.Episode(agent, 0).play(index + 1))[-1]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("outputs", ["logits", "q-values"])
def test_play_and_summaries_keep_to_the_mask(tmp_path, way, outputs):
    agent, options = agent_of(way, outputs), {"count": 1, "episodes": 1, "gallery": True}
    for method in ("highlights", "critical"):
        (moment,) = rightreason.summarize(agent, tmp_path, method=method, **options)["moments"]
        assert moment["step"] == 3
    with pytest.raises(UserError, match="never disagree"):
        other = agent_of(way, outputs, tempted=-99.0)
        rightreason.summarize(agent, tmp_path, method="disagreements", other=other, **options)
    other = agent_of(way, outputs, second=0.0)
    assert rightreason.summarize(agent, tmp_path, method="disagreements", other=other, **options)
    for disturbance in (RandomPlay(), Noise("observation-noise", 1)):
        assert scores_of(agent, [0], None, disturbance) == [12]


@pytest.mark.parametrize("way", WAYS)
def test_values_and_bars_leave_the_forbidden_action_out(way):
    agent = agent_of(way)
    stretch = Stretch.play(Player.of(agent), 0, 2)
    for step in (*stretch.replay(), *stretch.seen_by(agent)):
        assert (step.logits.tolist(), step.value) == ([-1, -2, -np.inf], -1)
    np.testing.assert_array_equal(action_values(stretch)["values"][0], [[-1, -2, np.nan]])
    explored = read_steps(agent, list(stretch.replay()), find_method("jacobian"))
    np.testing.assert_array_equal(explored.outputs[0], [-1, -2, np.nan])


@pytest.mark.parametrize(
    "method", ["perturbation", "sarfa", "jacobian", "integrated-gradients", "occlusion", "rise"]
)
def test_saliency_does_not_depend_on_a_forbidden_action(method):
    tempted, calm = (agent_of("info", tempted=level) for level in (9.0, 0.0))
    ours, theirs = (find_method(method)(agent, step_at(agent, 3)) for agent in (tempted, calm))
    assert ours["actor"][0] > 0
    for head in ours:
        np.testing.assert_allclose(ours[head], theirs[head], atol=1e-6)


def test_a_policy_that_masks_itself_is_not_explained_by_its_mask():
    def policy(seen):
        return seen["seen"] @ torch.eye(2, 3) + (seen["action_mask"] - 1) * 1e9

    agent = rightreason.Agent.from_gymnasium(
        lambda: Corridor("observation"), policy, outputs="q-values", masked=False
    )
    step = step_at(agent, 3)
    assert step.logits.tolist() == [1, 0, -np.inf]
    scores = find_method("occlusion")(agent, step)["actor"]
    assert np.flatnonzero(scores).tolist() == [3]


def test_an_edit_that_forbids_the_coming_move_is_passed_over():
    def make():
        env = Corridor("method")
        env.edits = {"bar": lambda env: setattr(env, "mask", np.array([0, 1, 0]))}
        return env

    assert not counterfactual(Stretch.play(Player.of(agent_of("method", make=make)), 0, 4), ())


def test_an_agent_that_was_trained_without_the_mask_plays_without_it():
    def make():
        return Corridor("info", strict=False)

    model = PPO("MlpPolicy", make(), seed=0, device="cpu")
    model.policy.action_net.bias.data[2] = 9
    assert step_at(rightreason.Agent.from_gymnasium(make, model), 0).action == 2
    assert step_at(agent_of("info", make=make, masked=False), 0).action == 2


def test_a_missing_or_unusable_mask_is_refused():
    model = MaskablePPO("MlpPolicy", Corridor("method"), device="cpu")
    with pytest.raises(UserError, match="gives no action mask"):
        rightreason.Agent.from_gymnasium(lambda: Corridor("none", strict=False), model)
    for mask in ([0, 0, 0], [1, 1]):
        with pytest.raises(UserError, match="needs an entry for each of the 3"):
            agent_of("info", make=lambda mask=mask: Corridor("info", mask))
