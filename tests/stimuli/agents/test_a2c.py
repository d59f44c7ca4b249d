"""Our A2C against Stable-Baselines3's: the same weights and batches must give the same updates."""

import copy

import gymnasium
import numpy as np
import torch
from stable_baselines3 import A2C
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import NatureCNN
from stable_baselines3.common.vec_env import DummyVecEnv

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.card import AgentCard
from rightreason.stimuli.games.preprocessing import FOUR_FRAMES
from rightreason.stimuli.training import arena
from rightreason.stimuli.training.loop import learn, new_network
from rightreason.stimuli.training.settings import settings_for

THEIR_NAMES = {
    **{f"convs.{at}": f"features_extractor.cnn.{2 * at}" for at in range(3)},
    **{"dense": "features_extractor.linear.0", "actor": "action_net", "critic": "value_net"},
}
GAMES, UPDATES = 3, 12


class Spaces(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 255, (4, 84, 84), np.uint8)
    action_space = gymnasium.spaces.Discrete(4)


def their_model(network, settings):
    class Centred(NatureCNN):
        def forward(self, observations):
            return super().forward((observations - network.centre) * network.gain)

    model = A2C(
        "CnnPolicy",
        DummyVecEnv([Spaces] * GAMES),
        learning_rate=lambda left: settings.learning_rate * left,
        ent_coef=settings.entropy_weight,
        use_rms_prop=False,
        policy_kwargs={"features_extractor_class": Centred, "net_arch": []},
    )
    model.set_logger(Logger(None, []))
    for ours, theirs in THEIR_NAMES.items():
        model.policy.get_submodule(theirs).load_state_dict(network.get_submodule(ours).state_dict())
    return model


def their_update(model, frames, actions, rewards, ended, following):
    buffer, policy = model.rollout_buffer, model.policy
    buffer.reset()
    with torch.no_grad():
        for seen, action, reward, started in zip(
            frames, actions, rewards, [0 * ended[0], *ended], strict=False
        ):
            value, log_chance, _ = policy.evaluate_actions(seen, action)
            buffer.add(seen.numpy(), action.numpy(), reward, started, value, log_chance)
        buffer.compute_returns_and_advantage(policy.predict_values(following), ended[-1])
    model.train()


def test_each_update_equals_stable_baselines3s(tmp_path, monkeypatch):
    settings = settings_for("a2c", steps=GAMES * 5 * UPDATES, seed=0, games=GAMES)
    card = AgentCard(
        name="a2c",
        game="breakout",
        role="expert",
        architecture="four-frame",
        preprocessing=FOUR_FRAMES,
    )
    network = new_network(card, None, settings)
    model, start = their_model(network, settings), copy.deepcopy(network)
    gather, advantages = arena.Arena.gather, arena.generalised_advantages
    arenas, batches, outcomes = [], [], []

    def gathering(games):
        arenas.append(games)
        batches.append(gather(games))
        return batches[-1]

    def noting(rewards, values, last_value, alive, settings):
        outcomes.append((rewards.numpy(), alive.numpy()))
        return advantages(rewards, values, last_value, alive, settings)

    monkeypatch.setattr(arena.Arena, "gather", gathering)
    monkeypatch.setattr(arena, "generalised_advantages", noting)
    learn(Agent(card, network), settings, tmp_path)
    arenas[0].gather()  # It begins with the frames that follow the last update.
    frames = [batch.frames.movedim(-1, -3) for batch in batches]
    del outcomes[UPDATES:]
    for at, (rewards, alive) in enumerate(outcomes):
        model._current_progress_remaining = 1 - at / UPDATES
        actions, following = batches[at].actions, frames[at + 1][0]
        their_update(model, frames[at], actions, rewards, 1.0 - alive, following)
    assert any(rewards.any() for rewards, _ in outcomes)
    assert not all(alive.all() for _, alive in outcomes)
    for ours, theirs in THEIR_NAMES.items():
        before, after = (each.get_submodule(ours).weight for each in (start, network))
        gap = after - model.policy.get_submodule(theirs).weight
        assert gap.norm() < 0.01 * (after - before).norm(), ours
