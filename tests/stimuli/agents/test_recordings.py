import shutil

import gymnasium
import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer
from scipy import stats

import rightreason
from rightreason import Agent, Episode
from rightreason.study.errors import UserError
from support.games import recorded
from support.games.recorded import STEPS, episode
from support.rendering import read_frames
from support.studies import edit_study

STUDY = """
title = "Recorded"
consent = { text = "May we?" }
clips = { seconds = 1, zoom = 1, summary = { count = 1 } }
measure = { kind = "score" }
pairs = [{ name = "two", agents = ["recorded.py:good", "recorded.py:poor"] }]
views.bars = { kind = "action-values" }
trials = [{ id = "t", pair = "two", count = 2 }]
blocks = [{ name = "b", questions = ["q"], view = "bars" }]
questions = [{ id = "q", kind = "pick", role = "judgement", text = "Which?" }]
"""
STOPS = {
    '{ id = "t", pair = "two", count = 2 }': ", ".join(
        f'{{ id = "{name}", agent = "recorded.py:{name}", count = 2, predict.q = "action" }}'
        for name in ("good", "poor")
    ),
    'kind = "pick"': 'kind = "single", options = ["left", "right"]',
}


def study_in(folder, changes=None):
    shutil.copy(recorded.__file__, folder)
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    edit_study(folder, changes)
    return folder


def shown(manifest):
    origins = (clip.origin for clip in manifest.clips.values() if clip.origin)
    return [(each.agent, each.seed) for origin in origins for each in (origin, *origin.then)]


def test_a_game_is_its_episode_even_where_the_agent_explored():
    given = episode(1, 2.5)
    given["q_values"] = given["q_values"][:, ::-1]
    agent = Agent.from_episodes(iter([episode(0), given]), fps=10)
    steps = list(Episode(agent, seed=1).play(film=True))
    assert [step.action for step in steps] == given["actions"].tolist()
    assert np.array_equal([step.logits for step in steps], given["q_values"])
    assert np.array_equal([frame for step in steps for frame in step.film], given["frames"])
    assert rightreason.evaluate(agent, episodes=2).scores == (0, 2.5)
    with pytest.raises(UserError, match="has 2 episodes, so it has no game 2"):
        rightreason.evaluate(agent, episodes=3)
    with pytest.raises(UserError, match=r"another action.*from_gymnasium"):
        Episode(agent, seed=1).step(1 - given["actions"][0])


def test_a_summary_finds_the_planted_moments(tmp_path):
    moments = rightreason.summarize(recorded.steady(), tmp_path, count=2, seconds=1)["moments"]
    assert [(each["seed"], each["step"]) for each in moments] == [(5, 15), (4, 15)]


def test_a_key_from_score_uses_each_episode_once_and_unpaired(tmp_path):
    manifest = rightreason.render_study(study_in(tmp_path, {"seconds = 1": "seconds = 4"})).manifest
    measured = manifest.measurements["two"]
    good, poor = (
        [e.rewards.sum() for e in f().recording.episodes] for f in (recorded.good, recorded.poor)
    )
    assert [list(each.intact) for each in measured.agents] == [good, poor]
    welch = stats.ttest_ind(good, poor, equal_var=False).confidence_interval()
    assert (measured.low, measured.high) == pytest.approx(welch, abs=1e-4)
    assert measured.robust == "recorded.py:good"
    assert len(set(shown(manifest))) == len(shown(manifest)) == 8
    for name, clip in manifest.clips.items():
        if clip.origin:
            reds = read_frames(tmp_path / "clips" / name)[[0, -1], 4, 4, 0]
            assert reds == pytest.approx(
                [8 * clip.origin.seed, 8 * clip.origin.then[0].seed], abs=3
            )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        # Taken as pairs, these would differ by exactly 1 in every game.
        ({"py:good": "py:steady", "py:poor": "py:steady_plus_one"}, "neither agent is measurably"),
        ({"py:good": "py:copied"}, r"3 different episodes of recorded.py:copied, which has 2"),
        ({"count = 2": "count = 11"}, "poor has 10 episodes, and the trials need at least 11"),
        ({"seconds = 1": "seconds = 60"}, "is too short for a clip of 60 seconds. Record more"),
        (
            STOPS | {'"action"': '"survival"', '"left", "right"': '"yes", "no"'},
            "Give each the array `terminations`",
        ),
    ],
)
def test_too_little_evidence_is_refused(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        rightreason.render_study(study_in(tmp_path, changes))


def test_a_key_counts_whole_episodes_and_a_sham_differs_between_the_sides(tmp_path):
    changes = {
        "py:poor": "py:late_bloomer",
        "count = 2": 'donor = "recorded.py:steady"',
        '"action-values"': '"action-values", sham = true',
    }
    manifest = rightreason.render_study(study_in(tmp_path, changes)).manifest
    assert manifest.measurements["two"].robust == "recorded.py:late_bloomer"
    assert len({clip.overlay.donor.seed for clip in manifest.clips.values() if clip.overlay}) == 2


def test_keys_from_play_are_the_recorded_actions(tmp_path):
    manifest = rightreason.render_study(study_in(tmp_path, STOPS)).manifest
    assert sorted(trial.keys["q"] for trial in manifest.trials.values()) == sorted(
        recorded.ACTIONS * 2
    )
    assert len(set(shown(manifest))) == 4
    for trial in manifest.trials.values():
        origin = manifest.clips[trial.stimuli[0].clips["bars"]].origin
        action = episode(origin.seed)["actions"][origin.start + origin.steps]
        assert trial.keys["q"] == recorded.ACTIONS[action]


def test_a_summary_before_a_prediction_shows_other_episodes(tmp_path):
    summary = {'"action-values"': '"summary", summary = "highlights"'}
    episodes = shown(rightreason.render_study(study_in(tmp_path, STOPS | summary)).manifest)
    assert len(set(episodes)) == len(episodes) == 8


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ('kind = "action-values"', 'method = "jacobian"', "views.bars"),
        ('"action-values"', '"counterfactual"', "views.bars"),
        ('"action-values"', '"outcomes"', "views.bars"),
        ('"action-values"', '"summary", summary = "disagreements"', "views.bars"),
        ('"score"', '"observation-noise", level = 1', "measure.kind"),
        ('"score"', '"shift", changes = { wind = 1 }', "measure.kind"),
    ],
)
def test_check_names_what_needs_the_policy(tmp_path, old, new, key):
    assert not rightreason.check_study(study_in(tmp_path)).problems
    problems = rightreason.check_study(study_in(tmp_path, {old: new})).problems
    assert {problem.key for problem in problems} == {key}
    assert all("is a recording" in p.message and "from_gymnasium" in p.message for p in problems)


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("frames", lambda frames: frames[1:]),
        ("frames", lambda frames: frames / 255),
        ("frames", lambda frames: frames.transpose(0, 3, 1, 2)),
        ("frames", lambda frames: frames[:, 1:]),
        ("frames", lambda _: None),
        ("actions", lambda actions: actions + 1),
        ("actions", lambda actions: actions / 2),
        ("actions", lambda _: ["left"] * STEPS),
        ("rewards", lambda rewards: rewards[1:]),
        ("rewards", lambda rewards: rewards * np.nan),
        ("rewards", lambda _: [[0], [1, 2]]),
        ("q_values", lambda values: values[:, :1]),
        ("q_values", lambda values: values + np.inf),
        ("q_values", lambda _: None),
        ("logits", lambda _: np.zeros((STEPS, 2))),
        ("observations", lambda _: np.zeros((3, 2))),
        ("terminations", lambda _: np.ones(STEPS)),
    ],
)
def test_a_malformed_array_is_named_with_its_episode(key, change):
    wrong = episode(1) | {key: change(episode(1).get(key))}
    with pytest.raises(UserError, match=f"episode 1 .*`{key}`|`{key}` of episode 1"):
        Agent.from_episodes([episode(0), wrong], fps=10)


def collected(name, seeds=(3, 4), claimed=0):
    """A dataset as Minari stores it, and the frames and rewards that its games had."""
    env, buffers, games = gymnasium.make(name, render_mode="rgb_array", max_episode_steps=6), [], []
    env.action_space.seed(0)
    for number, seed in enumerate(seeds):
        first, frames, rows = env.reset(seed=seed)[0], [env.render()], []
        for action in [env.action_space.sample() for _ in range(6)]:
            rows.append((action, *env.step(action)[:4]))
            frames.append(env.render())
        actions, seen, rewards, ended, cut = map(np.array, zip(*rows, strict=True))
        seen = np.array([first, *seen])
        buffers.append(
            EpisodeBuffer(number, seed + claimed, None, seen, actions, rewards, ended, cut)
        )
        games.append((frames, rewards.sum()))
    minari.create_dataset_from_buffers("toy-v0", buffers, env=env)
    return minari.load_dataset("toy-v0"), games


@pytest.mark.filterwarnings("ignore::UserWarning")
class TestMinari:
    @pytest.fixture(autouse=True)
    def datasets(self, tmp_path, monkeypatch):
        monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    @pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"])
    def test_a_dataset_of_numbers_is_drawn_by_playing_it_again(self, name):
        dataset, (_, (frames, score)) = collected(name)
        agent = Agent.from_episodes(dataset.filter_episodes(lambda each: each.id == 1), fps=20)
        steps = list(Episode(agent, 0).play(film=True))
        assert np.array_equal([frame for step in steps for frame in step.film], frames)
        assert steps[-1].score == pytest.approx(score)

    def test_a_dataset_that_does_not_repeat_is_refused(self):
        with pytest.raises(UserError, match="episode 0 goes another way at step 0"):
            Agent.from_episodes(collected("CartPole-v1", claimed=1)[0], fps=20)

    def test_observed_pictures_are_the_frames(self):
        given, never = episode(2, 7), np.zeros(STEPS, bool)
        arrays = (given[key] for key in ("frames", "actions", "rewards"))
        dataset = minari.create_dataset_from_buffers(
            "pictures-v0",
            [EpisodeBuffer(0, None, None, *arrays, never, never)],
            observation_space=gymnasium.spaces.Box(0, 255, (48, 80, 3), np.uint8),
            action_space=gymnasium.spaces.Discrete(3),
            jpeg_encoding=False,
        )
        agent = Agent.from_episodes(dataset, fps=10)
        steps = list(Episode(agent, 0).play(film=True))
        assert np.array_equal([frame for step in steps for frame in step.film], given["frames"])
        assert (agent.game.actions, steps[-1].score) == (3, 7)
