"""The real highway-env, on a machine without a display."""

import imageio_ffmpeg
import numpy as np

import rightreason

AGENTS = """
import gymnasium
import highway_env
import numpy as np
import torch
from gymnasium import wrappers

import rightreason

def road():
    config = {"vehicles_count": 8, "duration": 10, "lanes_count": 1}
    return gymnasium.make("highway-fast-v0", render_mode="rgb_array", config=config)

def as_in_cleanrl():
    env = wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(road()), gamma=0.99)
    return wrappers.TransformReward(env, lambda reward: np.clip(reward, -10, 10))

def always(action):
    return lambda seen: torch.full((len(seen),), action)

def careful():
    return rightreason.Agent.from_gymnasium(road, always(4), outputs="actions")

def reckless():
    return rightreason.Agent.from_gymnasium(as_in_cleanrl, always(3), outputs="actions")
"""
STUDY = """
format = 1
title = "Two drivers"
[consent]
text = "Agree?"
[device]
check = false
[clips]
seconds = 2
[measure]
kind = "score"
episodes = 6
[[pairs]]
name = "drivers"
agents = ["agents.py:reckless", "agents.py:careful"]
[[trials]]
id = "drive"
pair = "drivers"
[[blocks]]
name = "judging"
questions = ["which"]
[[questions]]
id = "which"
kind = "pick"
role = "judgement"
text = "Which driver scores more?"
"""
GREEN, RED = (50, 200, 0), (255, 100, 100)
"""The agent's car, and cars that have crashed."""


def shows(frame, colour):
    pixels = np.frombuffer(frame, np.uint8).reshape(-1, 3).astype(int)
    return (abs(pixels - colour).max(1) < 25).sum() > 50


def test_clips_show_the_road_and_the_key_is_the_higher_true_score(tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "agents.py").write_text(AGENTS)
    (tmp_path / "study.toml").write_text(STUDY)
    exec(AGENTS, own := {})

    def own_loop(make, action):
        env, total, over = own[make](), 0, False
        env.reset(seed=0)
        while not over:
            _, reward, ended, cut, _ = env.step(action)
            total, over = total + reward, ended or cut
        return total

    true = own_loop("road", 3)
    assert true < own_loop("road", 4) < own_loop("as_in_cleanrl", 3)
    assert rightreason.evaluate(f"{tmp_path}/agents.py:reckless", 1).scores == (true,)

    trial = rightreason.render_study(tmp_path).manifest.trials["drive"]
    assert [each.agent for each in trial.stimuli if each.role == trial.key] == ["agents.py:careful"]
    for stimulus in trial.stimuli:
        clip = tmp_path / "clips" / stimulus.clips["plain"]
        _, first, *_, last = imageio_ffmpeg.read_frames(str(clip))
        assert shows(first, GREEN) and not shows(first, RED)
        assert shows(last, GREEN if stimulus.role == trial.key else RED)
