import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.agents.networks import build_network
from rightreason.stimuli.games.atari.catalogue import GAMES, AtariGame, find_game, single_frame
from rightreason.stimuli.games.atari.emulator import Emulator
from rightreason.stimuli.games.cues import FORMS, LIT, UNLIT, Box, Cue
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.training.train import train
from rightreason.study.errors import UserError


def trace(steps):
    return [(step.screen.tobytes(), step.ram.tobytes(), step.action) for step in steps]


@pytest.mark.parametrize(
    "name",
    ["space_invaders", "SpaceInvaders", "ALE/SpaceInvaders-v5", "SpaceInvadersNoFrameskip-v4"],
)
def test_gymnasium_spellings_name_the_same_game(name):
    assert find_game(name).rom == "space_invaders"


def test_misspelt_game_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean 'breakout'"):
        find_game("brakeout")


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
def test_same_seed_gives_same_game_on_a_used_console(game):
    torch.manual_seed(0)
    agent = Agent.from_policy(build_network("lstm", game.actions), game.rom, single_frame(game))
    emulator = Emulator(game, np.random.default_rng(0))
    assert len(emulator.ale.getMinimalActionSet()) == game.actions
    first = trace(Episode(agent, seed=3).play(40))
    other = trace(Episode(agent, seed=4).play(90))
    assert trace(Episode(agent, seed=3).play(40)) == first != other[:40]


@given(st.sampled_from(sorted(FORMS)), st.integers(0, 5))
def test_each_hint_lights_its_own_mark_alone(form, hint):
    cue = Cue(form=form)
    screen = np.zeros((210, 160, 3), np.uint8)
    cue.draw(screen, hint, actions=6)
    assert [screen[cue.mark(a)].max() for a in range(6)] == [
        LIT if action == hint else UNLIT for action in range(6)
    ]
    assert not screen[~cue.region(6)].any()


def test_default_cue_is_the_papers():
    assert Cue().mark(2) == (slice(37, 41), slice(82, 83))


def test_cue_modes_show_true_random_and_no_hints():
    agent = load_agent("breakout-control-1")
    intact, scrambled, removed = (
        list(Episode(agent, 0, mode).play(200)) for mode in (None, "scrambled", "removed")
    )
    assert all(step.hint == step.advice for step in intact)
    assert all(step.screen[agent.card.cue.mark(step.hint)].min() == LIT for step in intact)
    assert 0.15 < np.mean([step.hint == step.advice for step in scrambled]) < 0.35
    assert not removed[0].screen[agent.card.cue.region(4)].any()


def test_film_has_every_frame_and_leaves_the_game_alone():
    filmed = list(Episode(load_agent("breakout-overfit-1"), 0).play(30, film=True))
    assert trace(filmed) == trace(Episode(load_agent("breakout-overfit-1"), 0).play(30))
    assert all(len(step.film) == 3 and (step.film[0] == step.screen).all() for step in filmed)


def test_agent_without_a_cue_cannot_have_it_scrambled():
    with pytest.raises(UserError, match="not trained with a cue"):
        Episode(load_agent("breakout-teacher"), 0, "scrambled")


def test_a_new_game_takes_one_line(tmp_path, monkeypatch):
    monkeypatch.setitem(GAMES, "freeway", AtariGame("freeway", actions=3))
    train("ALE/Freeway-v5", tmp_path, algorithm="a2c", steps=80, episodes=0)
    steps = list(Episode(load_agent(tmp_path), seed=0).play(20))
    assert {step.action for step in steps} == {0, 1, 2}


def test_a_new_form_of_cue_takes_one_line(tmp_path, monkeypatch):
    monkeypatch.setitem(FORMS, "stairs", lambda action: Box(3 * action, 3 * action, 2, 2))
    cue = Cue(form="stairs", row=100)
    train("breakout", tmp_path, steps=64, cue=cue, reliability=1, episodes=0)
    (step,) = Episode(load_agent(tmp_path), seed=0).play(1)
    assert [step.screen[100 + 3 * at, 72 + 3 * at, 0] for at in range(4)].count(LIT) == 1
