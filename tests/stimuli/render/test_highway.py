"""The real highway-env, on a machine without a display."""

from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from gymnasium.wrappers import RecordVideo
from highway_env.envs import HighwayEnvFast
from scipy.spatial.distance import cdist
from stable_baselines3 import PPO

import rightreason
from support.manual import TaskPage, run_here
from support.rendering import read_frames
from support.studies import edit_study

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


def test_a_film_has_the_frames_of_record_video_and_scoring_draws_none(tmp_path, monkeypatch):
    exec(AGENTS, own := {})
    agent = own["careful"]()
    film = [f for step in rightreason.Episode(agent, 3).play(3, film=True) for f in step.film]
    recorder = RecordVideo(own["road"](), str(tmp_path / "videos"), disable_logger=True)
    recorder.unwrapped.set_record_video_wrapper(recorder)
    recorder.reset(seed=3)
    for _ in range(3):
        recorder.step(4)
    assert np.array_equal(film, recorder.recorded_frames[:-1]) and len(film) == 15
    assert agent.game.frame_rate == recorder.frames_per_sec
    recorder.close()
    assert agent.game.action_names == ["lane left", "idle", "lane right", "faster", "slower"]

    monkeypatch.setattr(type(recorder.unwrapped), "render", lambda _: pytest.fail("It drew."))
    assert [step.frames for step in rightreason.Episode(agent, 3).play(2)] == [5, 5]


def test_the_manuals_study_is_short_and_rings_the_cars(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usual = HighwayEnvFast.default_config() | {"vehicles_count": 4, "duration": 4}  # For speed.
    monkeypatch.setattr(HighwayEnvFast, "default_config", classmethod(lambda _: {**usual}))
    page = TaskPage("reference/highway")
    (code,), (settings,), (init, check, render) = *map(page.blocks, ("python", "toml")), page.lines
    assert len(code.splitlines()) <= 15 and len(settings.splitlines()) <= 50
    run_here(init)
    for name, action in (("late", 4), ("early", 3)):
        model = PPO("MlpPolicy", "highway-fast-v0", seed=0, device="cpu")
        model.policy.action_net.bias.data[action] = 1
        model.save(f"my-study/{name}.zip")
    Path("my-study/agents.py").write_text(code)
    Path("my-study/study.toml").write_text(settings)
    run_here(check)
    # Measuring the key is tested above, and takes most of the time.
    quick = {"= 4\n": "= 1\n", "= 12": "= 1", "count = 3": "count = 1, episodes = 1, max_steps = 3"}
    edit_study("my-study", quick | {'early"]': 'early"]\nkey = "agents.py:late"'})
    edit_study("my-study", {"[clips]": '[clips]\naccept_leaks = ["play"]'})
    run_here(render)
    assert page.missing_files() == []

    manifest = rightreason.load_manifest("my-study")
    name = manifest.trials["drive"].stimuli[0].clips["explained"]
    origin, frames = manifest.clips[name].origin, read_frames(Path("my-study/clips", name))
    episode = rightreason.Episode(rightreason.load_agent("my-study/agents.py:late"), origin.seed)
    steps = list(episode.play(origin.start + origin.steps, film=True))[origin.start :]
    shown = [pair for step in steps for pair in zip(step.film, step.places, strict=False)]
    assert frames.shape == (10, 150, 600, 3)
    for frame, (screen, places) in zip(frames, shown, strict=True):
        points = np.unique(places[np.isfinite(places[:, 0])], axis=0)
        assert all(
            screen[y, x].min() < 101 < screen[y, x].max()
            for x, y in points.astype(int)
            if 0 <= x < 600
        )
        changed = np.argwhere(abs(frame.astype(int) - screen).max(2) > 70)[:, ::-1]
        assert (
            len(changed) > 100
            and np.percentile(cdist(changed, points.clip(0, 599)).min(1), 95) < 25
        )
