"""Stable-Baselines3's and sb3-contrib's models play here as they do in their own loop."""

from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, TQC, TRPO, CrossQ, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.evaluation import evaluate
from rightreason.stimuli.explanations.saliency.catalogue import find_method
from rightreason.stimuli.play.episode import Episode
from support.games.environments import Chase

CARTPOLE = partial(gymnasium.make, "CartPole-v1")
PENDULUM = partial(gymnasium.make, "Pendulum-v1", max_episode_steps=12)
NARROW = {"features_extractor_kwargs": {"features_dim": 16}}
SMALL = {"net_arch": [16]}


def model_for(algorithm, policy, env, layers=None, **more):
    """Untrained, with weights large enough that its actions depend on what it sees."""
    more |= {"buffer_size": 8} if issubclass(algorithm, OffPolicyAlgorithm) else {}
    model = algorithm(policy, env, seed=2, policy_kwargs=dict(layers or SMALL), **more)
    for weight in model.policy.parameters():
        if weight.dim() > 1:
            torch.nn.init.kaiming_normal_(weight)
    return model


def own_loop(model, env, seed):
    observation, state, over, actions, total = env.reset(seed=seed)[0], None, False, [], 0
    while not over:
        masks = {"action_masks": env.action_masks()} if isinstance(model, MaskablePPO) else {}
        action, state = model.predict(observation, state, deterministic=True, **masks)
        observation, reward, ended, cut, _ = env.step(action)
        actions.append(action)
        total, over = total + reward, ended or cut
    return actions, total


MODELS = {
    "PPO": (PPO, "MlpPolicy", CARTPOLE),
    "PPO, Box": (PPO, "MlpPolicy", PENDULUM),
    "A2C, Discrete": (A2C, "MlpPolicy", partial(Chase, "discrete")),
    "A2C, Dict": (A2C, "MultiInputPolicy", partial(Chase, "dict")),
    "A2C, colour": (A2C, "CnnPolicy", partial(Chase, "colour"), NARROW),
    "PPO, apart": (
        *(PPO, "CnnPolicy", partial(Chase, "channels first")),
        NARROW | {"share_features_extractor": False},
    ),
    "DQN": (DQN, "MlpPolicy", CARTPOLE),
    "DQN, grey": (DQN, "CnnPolicy", partial(Chase, "grey"), NARROW),
    "QR-DQN": (QRDQN, "MlpPolicy", CARTPOLE, SMALL | {"n_quantiles": 5}),
    "SAC": (SAC, "MlpPolicy", PENDULUM),
    "TD3": (TD3, "MlpPolicy", PENDULUM),
    "DDPG": (DDPG, "MlpPolicy", PENDULUM),
    "TQC": (TQC, "MlpPolicy", PENDULUM),
    "CrossQ": (CrossQ, "MlpPolicy", PENDULUM),
    "TRPO": (TRPO, "MlpPolicy", CARTPOLE),
    "ARS": (ARS, "MlpPolicy", CARTPOLE),
    "ARS, Box": (ARS, "LinearPolicy", PENDULUM, {"with_bias": True}),
    "recurrent": (RecurrentPPO, "MlpLstmPolicy", PENDULUM, {"lstm_hidden_size": 8}),
    "recurrent, deep": (
        *(RecurrentPPO, "MlpLstmPolicy", CARTPOLE),
        {"lstm_hidden_size": 8, "n_lstm_layers": 2, "enable_critic_lstm": False},
    ),
    "maskable": (MaskablePPO, "MlpPolicy", Chase),
}


def assert_plays_alike(model, make):
    agent = Agent.from_gymnasium(make, model)
    actions, totals = zip(*(own_loop(model, make(), seed) for seed in (5, 6)), strict=True)
    steps = list(Episode(agent, 5).play())
    np.testing.assert_array_equal([step.action for step in steps], actions[0])
    assert evaluate(agent, 2, seed=5).scores == pytest.approx(totals)
    is_discrete = isinstance(model.observation_space, gymnasium.spaces.Discrete)
    for method in ("perturbation", "occlusion" if is_discrete else "jacobian"):
        maps = find_method(method)(agent, steps[1])
        assert all(np.isfinite(scores).all() for scores in maps.values())


@pytest.mark.parametrize("case", MODELS)
def test_a_model_gives_the_actions_and_returns_of_its_own_loop(case):
    algorithm, policy, make, *layers = MODELS[case]
    assert_plays_alike(model_for(algorithm, policy, make(), *layers), make)


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_state_dependent_exploration_is_left_out(algorithm):
    assert_plays_alike(model_for(algorithm, "MlpPolicy", PENDULUM(), use_sde=True), PENDULUM)


def normalised():
    env = VecNormalize(make_vec_env("CartPole-v1"), training=False)
    env.obs_rms.var, env.ret_rms.var = np.full(4, 0.01), np.array(9.0)
    return env


def stacked():
    return VecFrameStack(make_vec_env(partial(Chase, "grey")), 3)


def breakout():
    small = {"screen_size": 36, "noop_max": 3}
    short = {"max_num_frames_per_episode": 260}
    return VecFrameStack(
        make_atari_env("BreakoutNoFrameskip-v4", wrapper_kwargs=small, env_kwargs=short), 4
    )


@pytest.mark.parametrize(
    ("make", "policy", "layers"),
    [
        (normalised, "MlpPolicy", None),
        (stacked, "CnnPolicy", NARROW),
        (breakout, "CnnPolicy", NARROW),
    ],
)
def test_a_vector_environment_scores_as_evaluate_policy_does(make, policy, layers):
    """That is over all lives, with rewards neither clipped nor normalised."""
    env, actions = make(), []
    model = model_for(A2C, policy, env, layers)
    env.seed(3)

    def note(seen, _):
        actions.append(int(seen["actions"][0]))

    (total,), _ = evaluate_policy(model, env, 1, callback=note, return_episode_rewards=True)
    steps = list(Episode(Agent.from_gymnasium(make, model), 3).play(film=make is stacked))
    assert [step.action for step in steps] == actions
    assert steps[-1].score == total


def test_size_pace_and_names_come_from_the_environment():
    agent = Agent.from_gymnasium(Chase, lambda seen: seen[:, [0, 1, 1]], outputs="q-values")
    assert (agent.game.shape, agent.decisions(2)) == ((40, 48), 20)
    cart = Agent.from_gymnasium("CartPole-v1", lambda seen: seen[:, :2], outputs="logits")
    assert cart.game.action_names == ["left", "right"]
    assert cart.environment.layout.feature_names[2] == "pole angle"


def test_logits_are_sampled_by_the_seed_and_q_values_are_not():
    def actions(outputs, seed):
        agent = Agent.from_gymnasium(
            Chase, lambda seen: seen[:, :1].repeat(1, 3), outputs=outputs, masked=False
        )
        return [step.action for step in Episode(agent, seed).play()]

    assert actions("logits", 0) == actions("logits", 0) != actions("logits", 1)
    assert set(actions("q-values", 0)) == {0}
