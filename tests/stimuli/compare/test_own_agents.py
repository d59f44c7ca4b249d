"""`compare`, `audit` and the explorer, with agents in Gymnasium and with Q-networks."""

import re
import runpy
import tomllib
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from rightreason.app.audit import audit
from rightreason.app.comparing import compare
from rightreason.app.explorer.form import refuse_typed_code
from rightreason.app.explorer.preview import build_preview
from rightreason.app.explorer.request import PreviewRequest, SceneRequest
from rightreason.app.explorer.scene import build_scene
from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.agents.networks import build_network
from rightreason.stimuli.agents.saving import save_agent
from rightreason.stimuli.audit.measure import describe_edits
from rightreason.stimuli.compare import distinctiveness, synthesis
from rightreason.stimuli.games.atari.catalogue import find_game, whole_screen
from rightreason.stimuli.games.preprocessing import FOUR_FRAMES
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.render.check import check_study
from rightreason.stimuli.render.pipeline import render_study
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.spec.stimuli import View
from rightreason.study.templates import init_study
from support.networks import random_agent
from support.pictures import from_data_uri
from support.studies import edit_study

DOCS = (Path(__file__).parents[3] / "docs/reference/compare.md").read_text(encoding="utf-8")
SHORT = {"episodes": 2, "steps": 6, "max_steps": 6, "observation_noise": [1], "weight_noise": [1]}
PAIR = ("agents.py:watches_pole", "agents.py:watches_all")


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr(synthesis, "ITERATIONS", 1)
    monkeypatch.setattr(distinctiveness, "FRAMES_PER_EPISODE", 4)


class Lamp(gymnasium.Env):
    """A dial sets how bright the screen is. It is observed as a picture and as a number."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    action_space = gymnasium.spaces.Box(-2, 2, (1,))
    observation_space = gymnasium.spaces.Dict(
        picture=gymnasium.spaces.Box(0, 255, (8, 8, 3), np.uint8),
        level=gymnasium.spaces.Box(0, 255, (1,)),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level = self.np_random.uniform(80, 160)
        return self.step([0])[0], {}

    def step(self, action):
        self.level += 5 * float(action[0])
        seen = {"picture": self.render(), "level": np.float32([self.level])}
        return seen, float(action[0]), False, False, {}

    def render(self):
        return np.full((8, 8, 3), self.level % 256, np.uint8)


class Looks(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.head = nn.Conv2d(3, 2, 8), nn.Linear(2, 1)

    def forward(self, seen):
        return self.head(self.conv(seen["picture"].movedim(-1, 1) / 255).flatten(1)).tanh()


def dimmer():
    return Agent.from_gymnasium(Lamp, lambda seen: -seen["level"] / 200, name="dimmer")


def skipped(results, agent):
    return {skip["part"]: skip["reason"] for skip in results["skipped"] if skip["agent"] == agent}


@pytest.fixture
def folder(tmp_path):
    init_study(tmp_path, "own-agent")
    small = "seconds = 3\n[clips.summary]\ncount = 2\nepisodes = 1\nmax_steps = 60\n#"
    edit_study(tmp_path, {"seconds = 4": small})
    file, lesson = (
        tmp_path / "study.toml",
        r'\[\[\w+\]\]\n\w+ = "(example|lesson|read-\w+)"\n(.+\n)*',
    )
    file.write_text(re.sub(lesson, "", file.read_text(encoding="utf-8")), encoding="utf-8")
    return tmp_path


def test_vector_agents_get_the_parts_that_apply_and_a_reason_for_the_rest(folder):
    layers = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2))
    theirs = runpy.run_path(folder / "agents.py")
    deep = Agent.from_gymnasium(
        theirs["cartpole"],
        layers,
        outputs="q-values",
        name="deep",
        feature_names=theirs["FEATURES"],
    )
    results = compare([deep, f"{folder}/{PAIR[0]}"], folder / "out", **SHORT)
    inside = {"filters", "patches", "synthesis", "activation-video", "curves"}
    assert set(skipped(results, "deep")) == inside
    assert set(skipped(results, "watches_pole")) == {*inside, "hidden-embedding"}
    assert [agent["outputs"] for agent in results["agents"]] == ["q-values", "logits"]
    rollout = np.load(folder / "out" / results["rollouts"]["deep"][1])
    seen = torch.stack([step.observation for step in Episode(deep, 1).play(6)])
    assert np.array_equal(rollout["observations"], seen) and rollout["outputs"] == "q-values"
    assert np.allclose(rollout["hidden"], layers[:2](seen).detach(), atol=1e-6)
    assert rollout["frames"].shape == (6, 200, 300, 3) and "ram" not in rollout
    assert "values" not in np.load(folder / "out" / results["rollouts"]["watches_pole"][0])
    assert {*results, *results["embeddings"]} <= set(re.findall(r"`([\w-]+)`", DOCS))
    page = (folder / "out" / "report.html").read_text(encoding="utf-8")
    assert "Observations, across agents" in page and "RAM" not in re.sub(r"base64,[^\"]*", "", page)


def test_a_dict_with_a_picture_and_continuous_actions_are_compared(tmp_path):
    looks = Agent.from_gymnasium(Lamp, Looks(), name="looks")
    parts = "filters,embeddings,noise,videos"
    results = compare([looks, dimmer()], tmp_path, parts=parts, **SHORT)
    assert results["filters"] == {"looks": {"shape": [2, 3, 8, 8], "temporal_bias": None}}
    assert "colours" in skipped(results, "looks")["temporal-bias"]
    assert "weight-noise" in skipped(results, "dimmer")
    points = pd.read_csv(tmp_path / results["embeddings"]["hidden"]["looks"]).query("seed == 0")
    played = [step.action[0] for step in Episode(looks, 0).play(6)]
    assert points["action"].tolist() == pytest.approx(played) and "value" not in points


def test_a_discrete_observation_takes_no_noise_and_unlike_actions_are_refused(tmp_path):
    walker = Agent.from_gymnasium("FrozenLake-v1", lambda at: at % 4, outputs="actions", name="w")
    results = compare([walker], tmp_path, parts="observation-noise", **SHORT)
    assert "discrete" in skipped(results, "w")["observation-noise"]
    other = replace(walker, card=walker.card.model_copy(update={"game": "Lamp"}))
    with pytest.raises(UserError, match="dimmer has 1 continuous actions"):
        compare([dimmer(), other], tmp_path)


def test_a_q_network_on_a_taller_screen_is_compared_audited_and_explored(tmp_path):
    game, card = find_game("air_raid"), random_agent("four-frame-q").card
    card = card.model_copy(
        update={"game": game.rom, "preprocessing": whole_screen(FOUR_FRAMES, game)}
    )
    agent = save_agent(Agent(card, build_network("four-frame-q", game.actions)), tmp_path / "q")
    results = compare([agent, agent], tmp_path / "c", parts="distinctiveness,videos", **SHORT)
    assert game.shape == (250, 160) and results["distinctiveness"]["chance"] == 0.5

    def nudge(scene):
        scene.ram[0] ^= 1

    settings = {"episodes": 3, "moments": 1, "seconds": 1, "methods": ["edges"], "edits": [nudge]}
    results = audit(agent, tmp_path / "a", video=False, **settings)
    page = (tmp_path / "a" / "report.html").read_text(encoding="utf-8")
    assert results["greedy"] and "Actions changed" in page and "probability" not in page
    assert "amidar, breakout, pong, space_invaders" in results["left_out"][0]

    scene = build_scene(SceneRequest(("q",), 0, 0, 2, "edges", False), tmp_path, None)
    (player,), steps = scene["players"], list(Episode(agent, 0).play(2))
    assert player["outputs"] == "q-values"
    assert np.allclose(player["networks"][0]["outputs"][1], steps[1].logits, atol=1e-5)
    assert from_data_uri(player["networks"][0]["overlays"]["actor"][0]).shape == (250, 160, 3)


def test_an_audit_names_the_games_that_it_can_edit(tmp_path):
    with pytest.raises(UserError, match=r"Gymnasium environment Lamp.*amidar, breakout, pong"):
        audit(dimmer(), tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert describe_edits(dimmer()) == {}
    assert "apple-left-1" in describe_edits(load_agent("meadow-apples"))


def test_a_timelines_lines_give_own_agents_a_measure_that_applies(folder):
    scene = build_scene(SceneRequest(PAIR, 0, 3, 4, "jacobian", True), folder, None)
    (network,) = scene["players"][0]["networks"]
    assert network["values"] is None and len(network["stills"]) == 4
    assert [each["title"] for each in scene["embeddings"]] == ["Observations"]
    moment = scene["moments"][0]
    assert tomllib.loads(moment["setup"])["pairs"][0]["measure"] == {"kind": "score"}
    edit_study(folder, append=moment["setup"] + moment["trials"][0])
    assert check_study(folder).problems == []


@pytest.mark.parametrize(
    "view",
    [
        View(kind="action-values"),
        View(kind="summary", summary="highlights"),
        View(method="jacobian", summary="first", gallery=True),
    ],
    ids=lambda view: view.summary or view.kind,
)
def test_a_preview_is_what_its_lines_render(folder, view):
    preview = build_preview(PreviewRequest(PAIR, 5, 3, 3, view), folder, load_study(folder))
    (name,) = tomllib.loads(preview["lines"])["views"]
    changes = {
        '[[trials]]\nid = "balance"\npair = "balancers"\ncount = 4': "",
        'name = "balancers"': f'name = "balancers"\nkey = "{PAIR[1]}"',
        '{ plain = "plain", saliency = "saliency" }': f'"{name}"',
    }
    edit_study(folder, changes, f"\n{preview['lines']}")
    manifest = render_study(folder).manifest
    (trial,) = manifest.trials.values()
    for clip, stimulus in zip(preview["clips"], trial.stimuli, strict=True):
        assert stimulus.agent == f"agents.py:{clip['name']}"
        # Render pads a trial's files to one size.
        rendered = (folder / "clips" / stimulus.clips[name]).read_bytes()
        assert rendered.startswith(clip["content"][:-12])
        origin = manifest.clips[stimulus.clips[name]].origin
        reasons = [(each.seed, each.reason.step) for each in (origin, *origin.then) if each.reason]
        assert [(moment["seed"], moment["step"]) for moment in clip["moments"]] == reasons


def test_a_sham_borrows_from_an_agent_that_is_not_shown(folder):
    sham = PreviewRequest(PAIR, 0, 0, 0.5, View(method="jacobian", sham=True))
    with pytest.raises(UserError, match="Leave one agent out"):
        build_preview(sham, folder, load_study(folder))
    assert (
        len(build_preview(replace(sham, agents=PAIR[:1]), folder, load_study(folder))["clips"]) == 1
    )


@pytest.mark.parametrize(
    "typed", [PAIR[1], f"./{PAIR[0]}", f"{PAIR[0]}/", "agents.py :watches_all"]
)
def test_a_file_that_was_typed_into_the_page_is_never_run(folder, typed):
    refuse_typed_code([PAIR[0], "pong-expert"], [PAIR[0]], folder)
    with pytest.raises(UserError, match=r"runs no Python file|no bundled agent or folder"):
        refuse_typed_code([typed], [PAIR[0]], folder)


def test_a_studys_own_explanation_is_previewed_under_its_name(folder):
    (folder / "words.py").write_text("def say(agent, steps):\n    return f'From {steps[0].index}'")
    edit_study(folder, append='\n[views.words]\nkind = "own"\nmethod = "words.py:say"\n')
    study = load_study(folder)
    preview = build_preview(PreviewRequest(PAIR[:1], 0, 7, 0.5, study.view("words")), folder, study)
    assert preview["clips"][0]["caption"] == "From 7"
    assert list(tomllib.loads(preview["lines"])) == ["trials"] and '"words"' in preview["lines"]
