import pytest

import rightreason
from rightreason.stimuli.render.pipeline import render_study
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest
from support.plans import describe_design
from support.studies import edit_study

AGENTS = """
import gymnasium
import numpy as np
import rightreason

class Orchard(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}
    observation_space = gymnasium.spaces.Box(0, 9, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.day = 0
        return np.float32([0]), {}

    def step(self, action):
        self.day += 1
        rewards = {"pear": int(action == 0), "plum": int(action == 1)}
        return np.float32([self.day]), 1, self.day == 8, False, {"rewards": rewards}

    def render(self):
        return np.eye(32, k=self.day, dtype=np.uint8)[..., None].repeat(3, 2) * 255

def picker(pears):
    def policy(day):
        return (day[:, 0] >= pears).long()
    return rightreason.Agent.from_gymnasium(Orchard, policy, outputs="actions")

def fond():
    return picker(3)

def even():
    return picker(4)
"""
STUDY = """
title = "Orchard"
consent = { text = "May we?" }
clips = { seconds = 0.5 }
trials = [{ id = "t", agent = "agents.py:fond", predict = { most = "reward" } }]
blocks = [{ name = "b", questions = ["most"] }]

[[questions]]
id = "most"
kind = "single"
role = "judgement"
text = "Which does it pick more of?"
options = ["pear", "plum"]
"""


def rendered(folder, changes=None):
    (folder / "agents.py").write_text(AGENTS, encoding="utf-8")
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    edit_study(folder, changes)
    render_study(folder)
    return load_manifest(folder)


def test_the_key_is_what_whole_games_give_most_of_though_the_clip_shows_the_other(tmp_path):
    manifest = rendered(tmp_path)
    trial = manifest.trials["t"]
    assert trial.keys == {"most": "plum"}
    assert trial.predictions["most"].measured == {"pear": 3, "plum": 5}
    assert "gathered most of" in describe_design(load_study(tmp_path), manifest)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({":fond": ":even"}, r"no reward measurably most \(pear 4, plum 4 a game\)"),
        ({'"plum"]': '"plums"]'}, r"\(pear, plums\).*'plum'"),
        ({', "plum"]': ', "unsure"]'}, "two or more kinds of reward"),
    ],
)
def test_a_tie_or_an_unknown_reward_is_refused(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        rendered(tmp_path, changes)


def summarised(method, kinds):
    summary = f"summary = {{ count = 2, episodes = 2, equal_rewards = {kinds} }}"
    return {
        "seconds = 0.5 }": f"seconds = 4.7, zoom = 1, {summary} }}\nviews.v.summary = '{method}'",
        "agents.py:fond": "meadow-apples",
        'name = "b"': 'name = "b", view = "v"',
        '["pear", "plum"]': '["apple", "water"]',
    }


@pytest.mark.parametrize("method", ["random", "highlights"])
def test_a_summary_can_show_as_much_of_each_reward_in_every_moment(tmp_path, method):
    manifest = rendered(tmp_path, summarised(method, ["apple", "water"]))
    first = manifest.clips[manifest.trials["t"].stimuli[0].clips["v"]].origin
    assert manifest.trials["t"].keys == {"most": "apple"} and len(first.then) == 1
    for moment in (first, *first.then):
        game = rightreason.Episode(rightreason.load_agent("meadow-apples"), moment.seed)
        given = [game.simulator.info()["rewards"] for _ in game.play(moment.start + moment.steps)]
        leads = [each["apple"] - each["water"] for each in given[moment.start :]]
        assert sum(leads) == sum(leads[:-1]) == 0
    assert "equal amounts of each reward" in describe_design(load_study(tmp_path), manifest)


def test_equal_rewards_must_be_the_games_own(tmp_path):
    with pytest.raises(UserError, match=r"\(apple, pear\).*'water'"):
        rendered(tmp_path, summarised("random", ["apple", "pear"]))
