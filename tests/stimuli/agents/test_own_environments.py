"""A researcher's environment is scored, drawn and closed as the game itself, whatever wraps it."""

import os
import tracemalloc
from functools import partial

import cloudpickle
import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from stable_baselines3.common.atari_wrappers import ClipRewardEnv
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from rightreason import Agent, Episode, UserError, evaluate, load_agent
from rightreason.stimuli.explanations.filming import Reel, film_reel
from rightreason.stimuli.explanations.saliency.drawing import Painter
from rightreason.stimuli.games.gym.running import MOST_ABANDONED
from rightreason.stimuli.play.player import Player
from rightreason.stimuli.play.stretch import Stretch
from rightreason.stimuli.video.panels import readable_width, with_panel
from support.games.environments import Chase


class Mine(gymnasium.Env):
    """Twelve turns of 20 points. A life is lost after every fourth."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space = spaces.Box(0, 99, (1,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self, reward=20.0, drawn=None):
        self.reward, self.drawn = reward, drawn or (lambda picture: picture)

    def look(self):
        return np.array([self.turn], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = 0
        return self.look(), {}

    def step(self, action):
        self.turn += 1
        return self.look(), self.reward, self.turn == 12, False, {}

    def render(self):
        picture = np.zeros((16, 32, 3), np.uint8)
        picture[:8, : self.turn + 1] = 255
        return self.drawn(picture)


class Shaped(gymnasium.Wrapper):
    def step(self, action):
        seen, reward, *rest = self.env.step(action)
        return seen, -reward / 7, *rest


class Twice(gymnasium.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


class EndsEarly(gymnasium.Wrapper):
    def step(self, action):
        seen, reward, ended, *rest = self.env.step(action)
        return seen, reward, ended or self.unwrapped.turn % 4 == 0, *rest


class EachLife(EndsEarly):
    def reset(self, *, seed=None, options=None):
        if getattr(self.unwrapped, "turn", 12) < 12 and seed is None:
            return self.unwrapped.look(), {}
        return self.env.reset(seed=seed)


def playing(make):
    return Agent.from_gymnasium(make, lambda seen: torch.zeros(len(seen)), outputs="actions")


SCORES = {
    "clipped": (lambda: wrappers.ClipReward(Mine(), -1, 1), 240),
    "recorded last": (lambda: wrappers.RecordEpisodeStatistics(ClipRewardEnv(Mine())), 240),
    "normalised": (lambda: wrappers.NormalizeReward(Mine()), 240),
    "own wrapper": (lambda: Shaped(Mine()), 240),
    "frames skipped": (lambda: Twice(Shaped(Mine())), 240),
    "VecNormalize": (lambda: VecNormalize(DummyVecEnv([Mine]), norm_obs=False), 240),
    "under a Monitor": (lambda: make_vec_env(lambda: Shaped(Mine())), 240),
    "each life": (lambda: ClipRewardEnv(EachLife(Mine())), 240),
    "each life, under a Monitor": (lambda: make_vec_env(lambda: EachLife(Mine())), 240),
    "ended by a wrapper": (lambda: EndsEarly(Mine()), 80),
    "ended by a wrapper, in a VecEnv": (lambda: make_vec_env(lambda: EndsEarly(Mine())), 80),
    "time limit": (lambda: wrappers.TimeLimit(EachLife(Mine()), 3), 60),
    "array": (lambda: Mine(np.array([20.0])), 240),
    "tensor": (lambda: Mine(torch.tensor([[20.0]])), 240),
    "objectives": (lambda: Shaped(wrappers.TransformReward(Mine(np.array([15, 5])), sum)), 240),
}


@pytest.mark.parametrize("case", SCORES)
def test_the_score_is_the_games_own(case):
    make, score = SCORES[case]
    agent = playing(make)
    assert evaluate(agent, 2).scores == (score, score)
    assert sum(step.reward for step in Episode(agent, 0).play(film=True)) == score


def test_a_reward_of_several_numbers_is_refused():
    with pytest.raises(UserError, match="one number as its reward"):
        playing(lambda: Mine(np.array([15, 5])))


@pytest.mark.parametrize(
    ("drawn", "message"),
    [
        (np.zeros_like, "only blank pictures"),
        (lambda picture: picture | 255, "only blank pictures"),
        (lambda picture: picture // 255, "only blank pictures"),
        (lambda picture: picture.astype(np.uint16) * 256, "levels from 0 to 65280"),
        (lambda picture: picture / 1, "must give bytes"),
    ],
)
def test_pictures_that_would_show_nothing_are_refused(drawn, message):
    with pytest.raises(UserError, match=message):
        playing(partial(Mine, drawn=drawn))


@pytest.mark.parametrize(
    ("drawn", "levels"),
    [
        (lambda picture: np.dstack([0 * picture, picture[..., 0]]), (0, 160)),
        (lambda picture: np.dstack([picture, 0 * picture[..., 0]]), (255, 0)),
        (lambda picture: picture / 255 * 0.2, (51, 0)),
    ],
)
def test_floats_are_scaled_and_a_fourth_channel_is_opacity_unless_it_is_padding(drawn, levels):
    screen = Episode(playing(partial(Mine, drawn=drawn)), 0).step(film=True).screen
    assert (screen[0, 0, 0], screen[-1, -1, 0]) == levels


@pytest.mark.parametrize("driver", [None, "dummy"])
def test_sdl_draws_without_a_display(monkeypatch, driver):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    if driver:
        monkeypatch.setenv("SDL_VIDEODRIVER", driver)
    assert Episode(playing("FrozenLake-v1"), 0).step(film=True).screen.std() > 10
    assert os.environ["SDL_VIDEODRIVER"] == "offscreen"


def counted(most):
    """An environment of which only `most` can be open, and the list of those that are."""
    running = []

    class Console(Chase):
        def __init__(self):
            super().__init__()
            if len(running) == most:
                raise RuntimeError("the emulator is in use")
            running.append(self)

        def close(self):
            running.remove(self)

        def step(self, action):
            assert self in running
            return super().step(action)

    return Console, running


def test_every_environment_is_closed():
    console, running = counted(most=None)
    agent = playing(console)
    evaluate(agent, 3)
    assert not running
    episode = Episode(agent, 0)
    for _ in range(3 * MOST_ABANDONED):
        episode.fork().step()
        assert len(running) <= MOST_ABANDONED + 2
    episode.step()
    del episode
    assert not running


def test_an_emulator_that_opens_once_a_process_can_be_forked_and_played_in_turns():
    def in_turns(make):
        first = Episode(playing(make), 3)
        first.step()
        second = first.fork()
        steps = [
            game.step(move, film=True) for _ in range(4) for game, move in ((first, 0), (second, 2))
        ]
        return [(step.score, step.screen.tobytes()) for step in steps]

    assert in_turns(counted(most=1)[0]) == in_turns(Chase)


def test_a_large_observation_is_not_kept_for_every_sampled_decision(monkeypatch):
    class Camera(Mine):
        observation_space = spaces.Box(0, 255, (256, 256, 3), np.uint8)

        def look(self):
            return np.full((256, 256, 3), 20 * self.turn, np.uint8)

    numbers = 256 * 256 * 3
    monkeypatch.setattr("rightreason.stimuli.games.gym.opening.KEPT_NUMBERS", numbers)
    playing(Mine)
    tracemalloc.start()
    playing(Camera)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 120 * numbers


def test_an_error_on_a_worker_names_its_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import rightreason\n"
        "def policy(seen):\n"
        "    return 0 * seen[:, 0] + (1 / 0 if len(seen) == 7 else 0)\n"
        "def mine():\n"
        "    return rightreason.Agent.from_gymnasium('CartPole-v1', policy, outputs='actions')\n"
    )
    agent = load_agent(f"{tmp_path}/mine.py:mine")
    sent = cloudpickle.loads(cloudpickle.dumps(agent))
    with pytest.raises(UserError, match=f"{tmp_path}/mine.py, line 3: the policy failed"):
        sent.policy(torch.zeros(7, 4), torch.zeros(7, 0))


def test_a_clip_of_a_blank_stretch_is_refused():
    def fading(picture):
        return picture * (picture[0, :, 0].sum() < 4 * 255)

    player = Player.of(playing(partial(Mine, drawn=fading)))
    assert film_reel(Reel((Stretch.play(player, 0, 4),), 4), 1)["seconds"] == 0.4
    with pytest.raises(UserError, match="blank pictures from decision 5 of the game with seed 0"):
        film_reel(Reel((Stretch.play(player, 0, 4, start=5),), 4), 1)


@pytest.mark.parametrize("shape", [(8, 512), (512, 8), (2, 3000)])
def test_a_long_thin_picture_is_not_enlarged_without_limit(shape):
    def thin(_):
        return np.indices((*shape, 3)).sum(0).astype(np.uint8) * 9

    agent = playing(partial(Mine, drawn=thin))
    step, painter = Episode(agent, 0).step(film=True), Painter(agent, {"actor": 1})
    beside = painter.still(step, {"actor": np.ones(1, np.float32)})
    above = with_panel(step.screen, np.zeros((100, readable_width(shape), 3), np.uint8))
    assert beside.shape[:2] == painter.shape
    assert max(*beside.shape, *above.shape) <= max(shape) + 1400
    assert min(painter.shape) >= 320


def test_a_file_that_the_environment_reads_is_part_of_the_agent(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import pathlib, rightreason\n"
        "from support.games.environments import Chase\n"
        "def make():\n"
        "    pathlib.Path('sprite.txt').read_text()\n"
        "    with open('log.txt', 'a') as log: log.write('made')\n"
        "    return Chase()\n"
        "def mine():\n"
        "    return rightreason.Agent.from_gymnasium(make, lambda x: x[:, [0]*3], greedy=True)"
    )

    def fingerprint(sprite):
        (tmp_path / "sprite.txt").write_text(sprite)
        return load_agent(f"{tmp_path}/mine.py:mine").card.sha256

    assert fingerprint("cat") == fingerprint("cat") != fingerprint("dog")
