"""docs/study-my-agent.md as it is written, with three more agents: from training to the report."""

import json
import re
import shutil

import ale_py
import gymnasium
import pytest
from minigrid.wrappers import ImgObsWrapper, RGBImgPartialObsWrapper
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

from rightreason.study.manifest import load_manifest
from support.manual import TaskPage, run_here
from support.rendering import read_frames
from support.servers import Server
from support.studies import edit_study
from support.survey.browser import chromium, new_page
from support.survey.participant import take_survey

PAGE = TaskPage("study-my-agent")
*OWN_AGENT, CHECKPOINT = PAGE.blocks("sh")
PENDULUM = """\
import rightreason
from stable_baselines3 import SAC

def swinger():
    return rightreason.Agent.from_gymnasium("Pendulum-v1", SAC.load("swinger.zip"))
"""
MINIGRID = """\
import gymnasium, rightreason
from minigrid.wrappers import ImgObsWrapper, RGBImgPartialObsWrapper
from stable_baselines3 import PPO

def room():
    return ImgObsWrapper(RGBImgPartialObsWrapper(gymnasium.make("MiniGrid-Empty-5x5-v0")))

def walker():
    return rightreason.Agent.from_gymnasium(room, PPO.load("walker.zip"))
"""
RIVAL = """
def rival():
    return rightreason.Agent.from_gymnasium({})
"""
TRIAL = """
[[pairs]]
name = "{0}"
agents = ["{0}.py:{0}", "{0}.py:rival"]
key = "{0}.py:{0}"

[[trials]]
id = "{0}"
pair = "{0}"
"""


def train_briefly(folder):
    cart = PPO("MlpPolicy", "CartPole-v1", seed=0, n_steps=512, learning_rate=2e-3, n_epochs=4)
    cart.learn(1536).save(folder / "late.zip")
    cart.policy.action_net.bias.data[0] += 9  # An untrained network may balance by luck.
    cart.save(folder / "early.zip")
    small = {"policy_kwargs": {"features_extractor_kwargs": {"features_dim": 16}}, "batch_size": 8}
    quick = {"buffer_size": 20, "learning_starts": 12, "seed": 0}
    gymnasium.register_envs(ale_py)
    sea = VecFrameStack(make_atari_env("SeaquestNoFrameskip-v4"), 4)
    room = ImgObsWrapper(RGBImgPartialObsWrapper(gymnasium.make("MiniGrid-Empty-5x5-v0")))
    for name, model in {
        "swinger": SAC("MlpPolicy", "Pendulum-v1", policy_kwargs={"net_arch": [16]}, **quick),
        "diver": DQN("CnnPolicy", sea, **small, **quick),
        "walker": PPO("CnnPolicy", room, seed=0, n_steps=16, n_epochs=1, **small),
    }.items():
        model.save(folder / f"{name}-untrained.zip")
        model.learn(16).save(folder / f"{name}.zip")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_four_agents_go_from_their_library_to_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    init, *before, serve, analyze = "".join(OWN_AGENT).splitlines()
    run_here(init)
    train_briefly(folder := tmp_path / "my-study")
    (cartpole,) = PAGE.blocks("python")
    seaquest = TaskPage("reference/gymnasium").blocks("python")[0]
    files = {"agents": cartpole, "swinger": PENDULUM, "diver": seaquest, "walker": MINIGRID}
    for name, code in files.items():
        assert sum(map(bool, code.splitlines())) <= 8
        arguments = code.rpartition("from_gymnasium(")[2].strip().removesuffix(")")
        rival = RIVAL.format(arguments.replace(".zip", "-untrained.zip"))
        (folder / f"{name}.py").write_text(code + rival)
    text = (folder / "study.toml").read_text(encoding="utf-8")
    old = re.search(r"^\[measure\].*?(?=^\[\[trials)", text, re.M | re.S)[0]
    more = "".join(map(TRIAL.format, list(files)[1:]))
    short = "seconds = 0.5\nzoom = 1\n[clips.matching]\ncandidates = 1\nlatest_start = 0"
    edits = {old: PAGE.blocks("toml")[0] + more, "seconds = 4": short, "count = 4": "count = 1"}
    edit_study(folder, edits)

    for line in before:
        run_here(line)
    manifest = load_manifest(folder)
    assert manifest.measurements["balancers"].robust == "agents.py:late"
    for name, trial in manifest.trials.items():
        plain, lit = (
            read_frames(folder / "clips" / trial.stimuli[0].clips[view])
            for view in ("plain", "saliency")
        )
        assert len(plain) == len(lit)
        has_panel = lit.shape[2] / lit.shape[1] < plain.shape[2] / plain.shape[1]
        assert has_panel == (not name.startswith("diver"))
        assert has_panel or abs(plain - lit).max() > 60

    assert serve == "rightreason serve my-study"
    with Server(folder) as server, chromium() as browser:
        page = new_page(browser)
        page.goto(server.url)
        take_survey(page, choose=["The one that would last longer on a slope", "Disagree"])
    run_here(analyze)
    results = json.loads((tmp_path / "report/results.json").read_text(encoding="utf-8"))
    assert sum(row["answers"] for row in results["choices"]) == 4
    assert "declared" in (tmp_path / "report/report.html").read_text(encoding="utf-8")


def test_a_checkpoint_is_imported_and_explained(reference, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(reference / "baby-a3c/breakout.80.tar", "model.80.tar")
    for line in CHECKPOINT.splitlines():
        run_here(line)
    assert len(read_frames("explained/clip.mp4")) >= 30
