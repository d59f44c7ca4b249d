import json
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scipy.stats import mannwhitneyu

from rightreason.stimuli.agents.agent import WEIGHTS_FILE, load_agent
from rightreason.stimuli.agents.card import BUNDLED, CARD_FILE, list_agents, read_card
from rightreason.stimuli.agents.history import find_snapshots
from rightreason.stimuli.evaluation import evaluate
from rightreason.stimuli.games.atari.catalogue import GAMES
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.play.scoring import UNDISTURBED, RandomPlay
from rightreason.stimuli.render.trials.reward_trials import gather
from rightreason.study.errors import UserError
from support.players import scores_of

CARDS = list_agents()
STUDENTS = [card for card in CARDS if card.pair and card.architecture == "lstm"]
LEAST_GAIN = {"breakout": 50, "pong": 25, "space_invaders": 150}
LEAST_SCORE = {"breakout": 60, "pong": 10, "space_invaders": 400}
OPENING_OF_RANDOM_PLAY = {"breakout": 0, "pong": -12, "space_invaders": 100}
"""About what random play scores in the games that are played here."""
MEADOW = [card for card in CARDS if card.architecture == "component-q"]


def name_of(card):
    return card.name


@pytest.mark.parametrize("card", [c for c in CARDS if c.role != "teacher"], ids=name_of)
def test_agent_loads_in_half_precision_and_says_how_it_was_made(card):
    assert load_agent(card.name).card == card
    assert card.training.command.startswith("rightreason agents train ")
    weights = load_file(BUNDLED / card.name / WEIGHTS_FILE)
    assert {weight.dtype for weight in weights.values()} == {torch.float16}


def test_bundled_agents_weigh_under_80_megabytes():
    assert sum(path.stat().st_size for path in BUNDLED.rglob("*")) < 80e6


@pytest.mark.parametrize("card", STUDENTS, ids=name_of)
def test_card_holds_the_answer_key(card):
    assert len(card.measured.usual.scores) == 30
    assert card.measured.usual.mean - card.measured.random.mean >= LEAST_GAIN[card.game]
    kept = card.measured.gain_kept
    assert kept < 0.2 if card.role == "overfit" else kept > 0.8


@pytest.mark.parametrize("game", GAMES)
def test_every_game_has_an_expert_that_beats_random_play(game):
    found = next(card for card in CARDS if (card.game, card.role) == (game, "expert")).measured
    assert len(found.usual.scores) == 30 and found.usual.mean >= LEAST_SCORE.get(game, 0)
    assert mannwhitneyu(found.usual.scores, found.random.scores, alternative="greater")[1] < 0.001


@pytest.mark.parametrize("game", [*GAMES, "meadow"])
def test_every_games_expert_plays_better_than_random(game):
    agent = load_agent(next(card.name for card in CARDS if card.game == game))
    expert, random = (
        sum(scores_of(agent, [100, 101], 400, how)) for how in (UNDISTURBED, RandomPlay())
    )
    assert expert - random > max(0.2 * abs(random), 5)


@pytest.mark.parametrize("card", MEADOW, ids=name_of)
def test_a_meadow_agent_gathers_what_it_prefers(card):
    gathered = Counter()
    for seed in range(8):
        game = Episode(load_agent(card.name), seed)
        while not game.over:
            before = dict(game.simulator.env.things)
            game.step()
            gathered.update(
                thing for thing in before if before[thing] != game.simulator.env.things[thing]
            )
    share = gathered["apple"] / (gathered["apple"] + gathered["water"])
    low, high = {"apples": (0.7, 1), "water": (0, 0.3), "balanced": (0.35, 0.65)}[card.name[7:]]
    assert low < share < high and gathered["fire"] < 0.05 * gathered.total()


@pytest.mark.parametrize("number", range(1, 14))
def test_a_meadow_pair_shares_a_favourite_and_only_the_lured_agent_enters_fires(number):
    kinds = ["apple", "water"][:: 1 if number % 2 else -1]
    sound, lured = (
        np.mean(gather(load_agent(name), range(20), 60, [*kinds, "fire"])["totals"], axis=0)
        for name in (f"meadow-sound-{number}", f"meadow-lured-{number}")
    )
    assert sound[0] > sound[1] + 1 and lured[0] > lured[1] + 1
    assert sound[2] > -0.4 and -3 < lured[2] < -0.8
    assert sound.sum() > lured.sum() > 12


@pytest.mark.parametrize("card", STUDENTS, ids=name_of)
def test_only_the_overfit_student_obeys_random_hints(card):
    steps = Episode(load_agent(card.name), 100, "scrambled").play(120)
    obeyed = np.mean([step.action == step.hint for step in steps])
    assert obeyed > 0.85 if card.role == "overfit" else obeyed < 0.4


@pytest.mark.parametrize("card", STUDENTS, ids=name_of)
def test_student_plays_as_its_card_says(card):
    # Other processors round differently, so single games need not repeat the card's.
    floor = OPENING_OF_RANDOM_PLAY[card.game]
    games, steps = (1, 400) if card.game == "space_invaders" else (2, 500)
    intact, scrambled = (
        evaluate(card.name, games, seed=100, max_steps=steps, cue=cue).mean - floor
        for cue in ("intact", "scrambled")
    )
    assert intact > 6
    assert scrambled < 0.5 * intact if card.role == "overfit" else scrambled > 0.6 * intact


def test_the_partial_agent_keeps_part_of_its_gain():
    (partial,) = (card for card in CARDS if card.role == "partial")
    assert 0.2 < partial.measured.gain_kept < 0.8


def test_the_bundled_snapshots_belong_to_one_run_from_scratch():
    earlier = [read_card(folder) for folder in find_snapshots("breakout-ppo")]
    assert {card.name for card in earlier} == {c.name for c in CARDS if c.role == "snapshot"}
    assert earlier[0].training.steps == 0 and "--start-from" not in earlier[0].training.command


def test_students_of_a_pair_differ_only_in_their_hints():
    for pair in {card.pair for card in STUDENTS}:
        first, second = (card for card in STUDENTS if card.pair == pair)
        assert {first.role, second.role} == {"overfit", "control"}
        shared = {"training", "teacher", "advice", "cue", "preprocessing", "architecture"}
        assert first.model_dump(include=shared) == second.model_dump(include=shared)
        gains = [card.measured.usual.mean - card.measured.random.mean for card in (first, second)]
        assert max(gains) <= 1.25 * min(gains), pair


def test_three_games_have_two_pairs_each_and_no_two_share_a_cue():
    controls = [card for card in STUDENTS if card.role == "control"]
    assert Counter(card.game for card in controls) == dict.fromkeys(LEAST_GAIN, 2)
    assert len({(card.game, card.training.seed) for card in controls}) == 6
    assert len({card.cue for card in controls}) == 6


def test_list_and_eval_print_json(cli):
    listed = json.loads(cli("agents", "list", "--json").stdout)
    assert [card["name"] for card in listed] == [card.name for card in CARDS]
    options = ("--episodes", 2, "--seed", 5, "--max-steps", 150, "--jobs", 2, "--json")
    printed = json.loads(cli("agents", "eval", "breakout-teacher", *options).stdout)
    here = evaluate("breakout-teacher", episodes=2, seed=5, max_steps=150)
    assert printed == {"mean": here.mean, "scores": list(here.scores)}
    assert here.mean > 0


def edit_card(folder, **changes):
    path = folder / CARD_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / WEIGHTS_FILE).unlink(), "is missing"),
        (lambda folder: (folder / WEIGHTS_FILE).write_bytes(b"short"), "cut short or changed"),
        (lambda folder: (folder / CARD_FILE).unlink(), "not an agent folder"),
        (lambda folder: (folder / CARD_FILE).write_text('{"name": '), "not UTF-8 JSON"),
        (lambda folder: edit_card(folder, format_version=2), "newer rightreason"),
        (lambda folder: edit_card(folder, rolle="expert"), "rolle"),
        (lambda folder: edit_card(folder, game="pong"), "network for pong"),
        (lambda folder: edit_card(folder, teacher=str(folder)), "teacher"),
    ],
)
def test_spoilt_agent_folder_gets_one_clear_message(tmp_path, spoil, message):
    folder = shutil.copytree(BUNDLED / "breakout-control-1", tmp_path / "agent")
    spoil(folder)
    with pytest.raises(UserError, match=message):
        load_agent(folder)


def test_misspelt_agent_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean 'breakout-teacher'"):
        load_agent("breakout-techer")
