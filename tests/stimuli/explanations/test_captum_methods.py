import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from torch import nn

from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.agents.networks import build_network
from rightreason.stimuli.explanations.saliency.catalogue import find_method
from rightreason.stimuli.explanations.saliency.chain import chain_of, traced
from rightreason.stimuli.explanations.saliency.probe import Probe
from rightreason.stimuli.play.episode import Episode
from rightreason.study.errors import UserError
from support.games.corridor import Corridor, Steered


def decision(agent, index=3):
    return list(Episode(agent, 0).play(index + 1))[-1]


class Functional(nn.Module):
    """Its best output is 2 * wolf - clock, because the second unit is off."""

    def __init__(self, skips=False):
        super().__init__()
        self.hidden, self.out = nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False)
        self.hidden.weight.data = torch.tensor([[2.0, -1.0], [-5.0, 1.0]])
        self.out.weight.data = torch.tensor([[1.0, 9.0], [0.0, 0.0]])
        self.skips = skips

    def forward(self, seen):
        return self.out(self.hidden(seen).relu() + self.skips * seen)


class Mixing(Functional):
    def forward(self, seen):
        return super().forward(seen @ torch.tensor([[1.0, 0.5], [0.2, 1.0]]))


@pytest.mark.parametrize(("method", "right"), [("lrp", [20, -3]), ("smoothgrad", [2, -1])])
def test_known_attributions(method, right):
    agent = Agent.from_gymnasium(Corridor, Functional(), greedy=True, outputs="logits")
    step = decision(agent)
    assert find_method(method, signed=True)(agent, step)["actor"] == pytest.approx(right, 1e-4)
    assert find_method(method)(agent, step)["actor"] == pytest.approx(np.abs(right), 1e-4)


def test_smoothgrad_sees_a_slope_that_is_near_and_repeats():
    agent = Agent.from_gymnasium(
        Corridor, lambda x: (x[:, 1:] - 3.01).relu() * torch.ones(2), outputs="logits"
    )
    step, state = decision(agent), torch.get_rng_state()
    once, again = (find_method("smoothgrad")(agent, step)["actor"] for _ in range(2))
    assert not find_method("jacobian")(agent, step)["actor"].any()
    assert once[0] == 0 and 0.25 < once[1] < 0.75 and np.array_equal(once, again)
    assert torch.equal(state, torch.get_rng_state())


def pixels():
    (env := Corridor()).render_mode = "rgb_array"
    env = gymnasium.wrappers.AddRenderObservation(env)
    return gymnasium.wrappers.ResizeObservation(env, (36, 40))


def model(kind, policy, env, **options):
    return lambda: Agent.from_gymnasium(env, kind(policy, env(), seed=0, **options))


def with_gru():
    card = load_agent("breakout-control-1").card
    return Agent.from_policy(build_network("gru", 4).eval(), "breakout", card.preprocessing)


AGENTS = {
    "lstm": lambda: load_agent("breakout-control-1"),
    "gru": with_gru,
    "four-frame": lambda: load_agent("breakout-ppo"),
    "meadow": lambda: load_agent("meadow-apples"),
    "ppo": model(PPO, "MlpPolicy", Corridor),
    "cnn": model(DQN, "CnnPolicy", pixels, buffer_size=1),
    "sac": model(SAC, "MlpPolicy", Steered, buffer_size=1),
    "recurrent": model(RecurrentPPO, "MlpLstmPolicy", Corridor, policy_kwargs={"n_lstm_layers": 2}),
}


@pytest.mark.parametrize("name", AGENTS)
def test_both_explain_every_network_and_the_chain_is_that_network(name):
    agent = AGENTS[name]()
    probe = Probe.of(agent, step := decision(agent))
    for method in ("lrp", "smoothgrad"):
        maps = find_method(method)(agent, step)
        assert list(maps) == (["actor"] if (name, method) == ("sac", "lrp") else list(probe.heads))
        assert all(m.shape == probe.places.shape and 0 < m.max() < np.inf for m in maps.values())
    frame = probe.frame[None].clone().requires_grad_()
    calls, answer = traced(probe, frame)
    target = probe.targets()["actor"](answer).sum()
    first, layers = chain_of(calls, target, frame)
    if name != "sac":  # Whose last tanh is left to the slope.
        assert nn.Sequential(*layers)(first).item() == pytest.approx(target.item(), abs=1e-4)


def test_without_biases_lrp_is_gradient_times_pixel():
    def network():
        layers = (
            nn.Conv2d(3, 4, 4, 4, bias=False),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(360, 2, False),
        )
        return nn.Sequential(*layers)

    class ChannelsLast(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = network()

        def forward(self, seen):
            return self.layers(seen.permute(0, 3, 1, 2) / 255)

    torch.manual_seed(0)
    agent = Agent.from_gymnasium(pixels, ChannelsLast(), outputs="logits")
    probe = Probe.of(agent, step := decision(agent))
    right = probe.places.mean(probe.gradients(probe.frame[None])["actor"][0] * probe.frame)
    assert find_method("lrp", signed=True)(agent, step)["actor"] == pytest.approx(right, abs=1e-5)


def test_lrp_marks_nothing_where_only_the_networks_average_frame_has_a_ball():
    agent = load_agent("breakout-ppo")
    step = decision(agent, 30)
    is_black = (step.observation[-1] == 0).numpy()
    assert agent.network.centre.numpy()[is_black].any()
    for scores in find_method("lrp")(agent, step).values():
        assert scores.any() and not scores[is_black].any()


@pytest.mark.parametrize(
    ("policy", "why"),
    [
        (Functional(skips=True), "branches, or does something else, after a Linear"),
        (Mixing(), "mixes its observation"),
        (lambda seen: seen * 2, "is not a torch module"),
        (lambda seen: seen.detach(), "no gradients"),
    ],
)
def test_lrp_says_why_it_cannot_apply(policy, why):
    agent = Agent.from_gymnasium(Corridor, policy, outputs="logits")
    with pytest.raises(UserError, match=why):
        find_method("lrp")(agent, decision(agent))
