import shutil
from pathlib import Path

import pytest
from gymnasium.utils.env_checker import check_env

from rightreason import (
    Episode,
    check_study,
    find_method,
    init_study,
    list_agents,
    load_agent,
    train,
)
from rightreason.stimuli.games.gym.road import DECISIONS, TILE, Road
from rightreason.study.errors import UserError

CARDS = [card for card in list_agents() if card.game == "road"]
STUDENTS = [card for card in CARDS if card.pair]
DRIVERS = [card for card in CARDS if not card.pair]


def name_of(card):
    return card.name


def drive(road, policy, seed=0):
    """The score, and whether it crashed."""
    road.reset(seed=seed)
    score, crashed = 0, False
    while not crashed and road.decisions < DECISIONS:
        _, reward, crashed, *_ = road.step(policy())
        score += reward
    return score, crashed


def test_the_road_is_a_gymnasium_environment():
    check_env(Road(1), skip_render_check=True)


@pytest.mark.parametrize("seed", range(5))
def test_the_planner_and_the_signal_never_crash_and_other_ways_do(seed):
    road, broken = Road(seed), Road(seed, broken=True)
    assert drive(road, road.best_action, seed) == (17, False)
    assert drive(road, lambda: road.signal, seed) == (17, False)
    assert drive(broken, broken.best_action, seed) == (17, False)
    assert broken.rows == road.rows
    assert drive(road, lambda: 1, seed) == (0, True)
    assert drive(broken, lambda: broken.signal, seed)[1]


def test_eighteen_variants_have_signals_of_their_own():
    def looks(variant):
        (road := Road(variant)).reset(seed=0)
        return road.form, road.place

    assert len({looks(variant) for variant in range(18)}) == 18
    assert looks(13) == looks(31) and looks(14) == looks(32)


def test_a_moved_obstacle_changes_the_right_move_and_not_the_signal():
    (road := Road(1)).reset(seed=0)
    signal = road.signal
    Road.edits[f"move-{('left', 'middle', 'right')[road.car // 2]}-obstacle"](road)
    assert road.signal == signal != road.best_action() == 1


@pytest.mark.parametrize("card", STUDENTS, ids=name_of)
def test_the_signal_shows_every_move_of_both_kinds_of_agent(card):
    """So plain video is the same, whichever of them drives."""
    episode = Episode(load_agent(card.name), 100)
    for _ in range(60):
        assert episode.simulator.env.signal == episode.step().action
    assert card.measured.usual.mean == 17
    assert card.measured.gain_kept < 0.1 if card.role == "overfit" else card.measured.gain_kept == 1


@pytest.mark.parametrize("card", STUDENTS, ids=name_of)
def test_saliency_lies_on_the_signal_of_the_overfit_agent_alone(card):
    episode = Episode(agent := load_agent(card.name), 100)
    top, left = episode.simulator.env.place
    steps = list(episode.play(10))[::3]
    scores = sum(find_method("perturbation")(agent, step)["actor"] for step in steps)
    share = scores[top : top + TILE, left : left + TILE].sum() / scores.sum()
    assert share > 0.5 if card.role == "overfit" else share < 0.2


@pytest.mark.parametrize("card", DRIVERS, ids=name_of)
def test_a_driver_mostly_hits_the_kind_that_it_overlooks_and_never_a_cone(card):
    def crashes(kind, seed):
        episode = Episode(agent, seed)
        road = episode.simulator.env
        road.rows[0].obstacles = dict.fromkeys(road.rows[0].obstacles, "cone") | {road.car: kind}
        return any(step.over for step in episode.play(12))

    agent, kind = load_agent(card.name), card.name.split("-")[1]
    assert sum(crashes(kind, seed) for seed in range(5)) >= 3
    assert not any(crashes("cone", seed) for seed in range(5))


def test_training_repeats_and_records_its_command(tmp_path, cli):
    cli(
        "agents",
        "train",
        "road",
        "--overlooks",
        "Sheep",
        "--steps",
        64,
        "--episodes",
        0,
        "--out",
        tmp_path / "a",
    )
    (again,) = train("road", tmp_path / "b", overlooks="sheep", steps=64, episodes=0).values()
    assert load_agent(tmp_path / "a").card == again
    assert "road --overlooks sheep --steps 64" in again.training.command
    pair = train("road", tmp_path / "c", steps=64, seed=3, episodes=0).values()
    assert [card.name for card in pair] == ["road-overfit-3", "road-control-3"]


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("road", {"overlooks": "shep"}, "Did you mean 'sheep'"),
        ("road", {"augment": True}, "road takes only"),
        ("meadow", {"overlooks": "sheep"}, "only with the game road"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, game, options, message):
    with pytest.raises(UserError, match=message):
        train(game, tmp_path, **options)


def test_the_atari_example_passes_check(tmp_path):
    init_study(tmp_path)
    shutil.copy(Path(__file__).parents[3] / "docs/examples/atari/study.toml", tmp_path)
    assert check_study(tmp_path).problems == []
