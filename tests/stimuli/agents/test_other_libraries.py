"""Runs of rl-zoo3, networks of CleanRL and tables of Q-values play as their owners play them."""

import pickle
import shutil
import zipfile
from collections import OrderedDict, defaultdict

import cloudpickle
import gymnasium
import numpy as np
import pytest
import torch
import yaml
from sb3_contrib.common.wrappers import TimeFeatureWrapper
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from torch import nn
from torch.distributions import Categorical, Normal

from rightreason import Agent, Episode, UserError, load_agent
from rightreason.stimuli.explanations.saliency.catalogue import find_method

GAME = "Pendulum-v1"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder as rl-zoo3 writes it, and the model's observations in a game of its training."""
    saved = tmp_path_factory.mktemp("a2c") / f"{GAME}_1" / GAME
    saved.mkdir(parents=True)
    wrapped = {"wrapper_class": TimeFeatureWrapper, "wrapper_kwargs": {"test_mode": True}}
    normaliser = VecNormalize(make_vec_env(GAME, env_kwargs={"g": 3.0}, **wrapped))
    model = A2C("MlpPolicy", env := VecFrameStack(normaliser, 2), seed=0).learn(40)
    model.save(saved.with_suffix(".zip"))
    normaliser.save(saved / "vecnormalize.pkl")
    wrapper = {"sb3_contrib.common.wrappers.TimeFeatureWrapper": {"test_mode": True}}
    config = OrderedDict(env_wrapper=[wrapper], frame_stack=2, normalize="dict(norm_obs=True)")
    (saved / "config.yml").write_text(yaml.dump(config))
    args = OrderedDict(algo="a2c", env=GAME, env_kwargs={"g": 3.0}, gym_packages=[])
    (saved / "args.yml").write_text(yaml.dump(args))
    normaliser.training = False
    env.seed(5)
    seen = [env.reset().copy()]
    for _ in range(9):
        seen.append(env.step(model.predict(seen[-1], deterministic=True)[0])[0].copy())
    return saved.parent, np.concatenate(seen)


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained[0], tmp_path / "logs" / trained[0].name)


def observations(agent):
    return np.stack([step.observation for step in Episode(agent, 5).play(10)])


def replace_in(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


def test_a_run_plays_as_in_training_and_a_worker_needs_no_folder(trained, run):
    sent = cloudpickle.dumps(Agent.from_rl_zoo(run, name="swinger"))
    shutil.rmtree(run)
    agent = pickle.loads(sent)
    assert agent.card.name == "swinger"
    np.testing.assert_allclose(observations(agent), trained[1], atol=1e-5)


def test_a_run_from_the_days_of_gym_loads_under_the_id_of_today(trained, run):
    statistics = run / GAME / "vecnormalize.pkl"
    normaliser = VecNormalize.load(statistics, make_vec_env(GAME, wrapper_class=TimeFeatureWrapper))
    statistics.write_bytes(pickle.dumps(normaliser, protocol=2))
    replace_in(statistics, b"gymnasium.spaces", b"gym.spaces")
    replace_in(run / GAME / "args.yml", b"Pendulum-v1", b"Pendulum-v0")
    with pytest.raises(UserError, match='Pass env="Pendulum-v1"'):
        Agent.from_rl_zoo(run)
    agent = Agent.from_rl_zoo(run, env=GAME)
    np.testing.assert_allclose(observations(agent), trained[1], atol=1e-5)


def test_a_run_that_cannot_load_gets_the_cause_and_the_mend(run):
    with pytest.raises(UserError, match=f"Name one such as .*{GAME}_1"):
        Agent.from_rl_zoo(run.parent)
    with pytest.raises(UserError, match="from_rl_zoo"):
        load_agent(run)
    (run / f"{GAME}.zip").rename(run / "best_model.zip")
    with pytest.raises(UserError, match=r"`checkpoint`. There are: best_model\.zip"):
        Agent.from_rl_zoo(run)
    zipfile.ZipFile(run / "empty.zip", "w").close()
    with pytest.raises(UserError, match=r"empty\.zip: the model failed .* Restore it"):
        Agent.from_rl_zoo(run, checkpoint="empty.zip")
    (run / GAME / "vecnormalize.pkl").unlink()
    with pytest.raises(UserError, match=r"vecnormalize\.pkl is missing"):
        Agent.from_rl_zoo(run, checkpoint="best_model.zip")


class Ppo(nn.Module):
    """It has CleanRL's names and, like its networks for Atari, scales inside its method."""

    def __init__(self, sharpness=1):
        super().__init__()
        self.actor, self.critic, self.sharpness = nn.Linear(4, 2), nn.Linear(4, 1), sharpness

    def get_action_and_value(self, x):
        chances = Categorical(logits=self.actor(x * 9) * self.sharpness)
        action = chances.sample()
        return action, chances.log_prob(action), chances.entropy(), self.critic(x)


class RecurrentPpo(Ppo):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 4, num_layers=2)

    def get_action_and_value(self, x, state, done):
        hidden, state = self.lstm(x[None], tuple((1 - done)[None, :, None] * s for s in state))
        return *super().get_action_and_value(hidden[0]), state


class ContinuousPpo(nn.Module):
    def __init__(self):
        super().__init__()
        self.actor_mean, self.actor_logstd = nn.Linear(3, 1), nn.Parameter(torch.zeros(1, 1))

    def get_action_and_value(self, x):
        chances = Normal(self.actor_mean(x), self.actor_logstd.exp())
        action = chances.sample()
        return action, chances.log_prob(action).sum(1), chances.entropy().sum(1), x[:, :1]


class Sac(nn.Module):
    action_scale, action_bias = 2, 0

    def __init__(self):
        super().__init__()
        self.fc_mean, self.fc_logstd = nn.Linear(3, 1), nn.Linear(3, 1)

    def forward(self, x):
        return self.fc_mean(x), self.fc_logstd(x)

    def get_action(self, x):
        return torch.randn(len(x), 1), None, 2 * self(x)[0].tanh()


class C51(nn.Module):
    def __init__(self):
        super().__init__()
        self.network, self.atoms = nn.Linear(4, 2 * 3), torch.tensor([-1.0, 0, 5])

    def q_values(self, x):
        return (self.network(x).view(-1, 2, 3).softmax(2) * self.atoms).sum(2)

    def get_action(self, x):
        return self.q_values(x).argmax(1), None


@pytest.mark.parametrize(
    ("kind", "game", "outputs", "expected"),
    [
        (Ppo, "CartPole-v1", "logits", lambda net, x: net.actor(x * 9)),
        (RecurrentPpo, "CartPole-v1", "logits", lambda net, x: net.actor(net.lstm(x)[0] * 9)),
        (ContinuousPpo, GAME, "actions", lambda net, x: net.actor_mean(x)),
        (Sac, GAME, "actions", lambda net, x: net.get_action(x)[2]),
        (C51, "CartPole-v1", "q-values", C51.q_values),
    ],
)
def test_a_network_of_cleanrl_gives_what_it_samples_from(kind, game, outputs, expected):
    torch.manual_seed(0)
    agent = Agent.from_gymnasium(game, network := kind())
    steps = list(Episode(agent, 0).play(6))
    seen, given = (torch.stack([getattr(s, n) for s in steps]) for n in ("observation", "logits"))
    assert agent.outputs == outputs
    torch.testing.assert_close(given, expected(network, seen))
    assert find_method("jacobian")(agent, steps[-1])["actor"].any()


def test_a_network_of_cleanrl_that_changes_its_logits_is_refused():
    torch.manual_seed(0)
    with pytest.raises(UserError, match="changes what its `actor` gives"):
        Agent.from_gymnasium("CartPole-v1", Ppo(sharpness=5))


TABLE = np.random.default_rng(0).normal(size=(16, 4)).astype(np.float32)
TABLE_ON_TORCH = torch.tensor(TABLE)


@pytest.mark.parametrize(
    "policy",
    [
        TABLE,
        dict(enumerate(TABLE)),
        lambda state: TABLE[state],
        nn.Embedding.from_pretrained(torch.tensor(TABLE)),
        lambda state: (state[:, None] - torch.arange(16.0)).eq(0).to(state.dtype) @ TABLE_ON_TORCH,
    ],
    ids=["array", "dictionary", "function", "embedding", "function of floats"],
)
def test_a_table_is_read_by_integer_states(policy):
    agent = Agent.from_gymnasium("FrozenLake-v1", policy, outputs="q-values")
    steps, env = list(Episode(agent, 2).play()), gymnasium.make("FrozenLake-v1")
    state = env.reset(seed=2)[0]
    for step in steps:
        np.testing.assert_array_equal(step.logits, TABLE[state])
        state = env.step(TABLE[state].argmax())[0]
    assert find_method("perturbation")(agent, steps[0])["actor"].any()


def test_a_table_by_tuples_keeps_its_default_and_a_wrong_one_is_refused():
    stick = {(20, card, ace): [1, 0] for card in range(11) for ace in (0, 1)}
    agent = Agent.from_gymnasium("Blackjack-v1", table := defaultdict(lambda: [0, 1], stick))
    steps = [step for seed in range(12) for step in Episode(agent, seed).play()]
    assert {(s.action, bool(s.observation[0] == 20)) for s in steps} == {(0, True), (1, False)}
    assert len(table) == len(stick)
    with pytest.raises(UserError, match="lacks a state"):
        Agent.from_gymnasium("Blackjack-v1", stick)
    with pytest.raises(UserError, match=r"It needs \[16, 4\]"):
        Agent.from_gymnasium("FrozenLake-v1", TABLE.T)
    with pytest.raises(UserError, match="states are not whole numbers"):
        Agent.from_gymnasium("CartPole-v1", TABLE)
