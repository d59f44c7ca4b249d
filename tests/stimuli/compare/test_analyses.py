"""Each analysis, where its answer is known."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rightreason.analysis.compare.distinctiveness import distinctiveness
from rightreason.analysis.compare.embedding import embed_states
from rightreason.analysis.compare.learning import learning_curve
from rightreason.analysis.compare.mosaics import COLUMNS, GAP, mosaic
from rightreason.analysis.compare.report import temporal_bias
from rightreason.stimuli.agents.layers import convolutions, feature_maps, receptive_field
from rightreason.stimuli.compare import distinctiveness as classifier
from rightreason.stimuli.compare.filters import first_filters, strongest_patches
from rightreason.stimuli.compare.recording import record
from rightreason.stimuli.compare.synthesis import synthesise_filters, synthesise_outputs
from rightreason.stimuli.compare.videos import activation_frames, grid_frames, tiled
from rightreason.stimuli.games.cues import Cue
from rightreason.stimuli.play.episode import Episode
from rightreason.study.errors import UserError
from support.networks import always, random_agent

ELL = np.array([[1, 0, 0], [1, 0, 0], [1, 1, 0]])
"""No turn or reflection of it is the same."""
RIGHT, LEFT = 2, 3


def planted():
    """Filter 5 wants an L. Filter 9 of the second layer wants filter 5 at its top left."""
    network = random_agent().network
    network.convs[0].weight[5, 0] = torch.from_numpy(2.0 * ELL - 1)
    network.convs[1].weight[9] = 0
    network.convs[1].weight[9, 5, 0, 0] = 1
    return network


def test_a_planted_filters_patch_shows_its_pattern():
    games = np.random.default_rng(0).integers(0, 60, (3, 20, 1, 80, 80), dtype=np.uint8)
    games[1, 18, 0, 21:24, 45:48] = 255 * ELL
    games[2, 3, 0, 41:44, 13:16] = 200 * ELL
    first, second, *_ = strongest_patches(planted(), games, count=2)
    assert first["episodes"][5].tolist() == [1, 2] and first["steps"][5].tolist() == [18, 3]
    assert np.array_equal(first["patches"][5, :, 0], [255 * ELL, 200 * ELL])
    assert np.array_equal(second["patches"][9, 0, 0, :3, :3], 255 * ELL)


def test_a_planted_filters_synthesis_shows_its_pattern():
    network = planted()
    first, second = synthesise_filters(network, 0), synthesise_filters(network, 1)
    assert first["inputs"][5, 0] == pytest.approx(ELL, abs=0.05)
    assert second["inputs"][9, 0, :3, :3] == pytest.approx(ELL, abs=0.1)
    assert second["inputs"][9, 0, 4:, 4:] == pytest.approx(0.5, abs=0.05)
    assert (second["after"] > second["before"]).all()


def test_the_synthesis_of_an_action_lights_the_part_of_the_frame_that_it_reads():
    network = random_agent("four-frame").network
    for weight in network.parameters():
        weight.zero_()
    for conv in network.convs:
        conv.weight[0, -1 if conv is network.convs[0] else 0] = 0.1
    network.dense.weight[0, 6] = 1  # Filter 0 at the top right, which sees 36 pixels.
    network.actor.weight[RIGHT, 0] = 1
    found = synthesise_outputs(network, torch.full((4, 84, 84), 0.2))
    change = found["inputs"][RIGHT] - 0.2
    assert change[-1, 12:24, 60:72].min() > 0.5
    assert np.abs(change[-1, 45:]).max() < 0.05 and np.abs(change[:-1]).max() < 0.05
    assert found["after"][RIGHT] > found["before"][RIGHT]
    assert found["inputs"][LEFT, -1, 12:24, 60:72].max() < 0.05


@pytest.mark.parametrize("architecture", ["lstm", "four-frame"])
def test_a_receptive_field_is_the_pixels_with_a_gradient(architecture):
    agent = random_agent(architecture)
    convs = convolutions(agent.network)
    layer = frame = torch.zeros(1, *agent.card.preprocessing.shape, requires_grad=True)
    for depth, conv in enumerate(convs, start=1):
        layer = conv(layer)
        (slope,) = torch.autograd.grad(layer[0, :, 2, 2].sum(), frame, retain_graph=True)
        field = receptive_field(convs[:depth])
        first = field.first + 2 * field.stride
        rows = slope.abs().sum((0, 1, 3)).nonzero().ravel().tolist()
        assert rows == list(range(first, first + field.size))


def test_temporal_bias_is_the_squared_weight_over_the_newest_frames():
    agent = random_agent("four-frame")
    weight = agent.network.convs[0].weight
    weight.copy_(weight[:, -1:] * torch.tensor([0, -0.5, 2, 1]).view(4, 1, 1))
    assert temporal_bias(first_filters(agent)) == pytest.approx([0, 0.25, 4, 1])
    assert temporal_bias(first_filters(random_agent())) is None


@pytest.mark.parametrize("architecture", ["lstm", "gru", "four-frame", "four-frame-q"])
def test_a_rollouts_arrays_belong_to_the_same_decision(architecture):
    agent = random_agent(architecture)
    tapes, network = record(agent, Episode(agent, 0).play(12)), agent.network
    arrays = {name: np.stack(list(tape)) for name, tape in tapes.items()}
    assert np.array_equal(
        arrays["observations"][-1, -1], agent.card.preprocessing.shrink(arrays["frames"][-1])
    )
    last = feature_maps(network, torch.from_numpy(arrays["observations"]) / 255)[-1]
    assert np.allclose(last.flatten(1), arrays["features"], atol=1e-5)
    assert np.allclose(network.actor(torch.from_numpy(arrays["hidden"])), arrays["logits"], 0, 1e-5)


def games(agent, seeds):
    nothing = classifier.hint_pixels([])
    films = ([step.screen for step in Episode(agent, seed).play(24)] for seed in seeds)
    return [classifier.sample_frames(np.array(film), nothing) for film in films]


@pytest.fixture
def few_frames(monkeypatch):
    monkeypatch.setattr(classifier, "FRAMES_PER_EPISODE", 12)


def test_an_agent_is_not_told_from_itself_even_on_other_seeds(few_frames):
    agent = random_agent()
    frames = np.array([games(agent, range(10)), games(agent, range(10, 20))])
    found = distinctiveness(["one", "other"], classifier.name_the_agent(frames))
    assert found.accuracy.low <= 0.5 <= found.accuracy.high and not found.above_chance


def test_agents_that_keep_to_opposite_sides_are_told_apart(few_frames):
    frames = np.array([games(always(action), range(6)) for action in (RIGHT, LEFT)])
    found = distinctiveness(["right", "left"], classifier.name_the_agent(frames))
    assert found.above_chance and found.accuracy.estimate > 0.85
    assert found.confusion.sum(1).tolist() == [3 * 12, 3 * 12]


def test_what_marks_an_episode_does_not_pass_for_the_agent():
    # Every frame of a game is the same, so a split by frame would score 100%.
    marks = np.random.default_rng(0).integers(0, 255, (2, 20, 1, 84, 84), dtype=np.uint8)
    found = distinctiveness(["a", "b"], classifier.name_the_agent(marks.repeat(4, axis=2)))
    assert not found.above_chance


def test_hint_pixels_are_hidden_from_the_classifier(few_frames):
    plain = np.zeros((2, 210, 160, 3), dtype=np.uint8)
    hinted = plain.copy()
    Cue().draw(hinted[0], 1, 4)
    mask = classifier.hint_pixels([random_agent(), random_agent(cue=Cue())])
    assert hinted.any() and not classifier.sample_frames(hinted, mask).any()


def test_the_confusion_matrix_has_a_row_for_each_player():
    guesses = np.array([[[0, 0, 0, 1]], [[1, 1, 1, 1]]])
    found = distinctiveness(["a", "b"], guesses)
    assert found.confusion.tolist() == [[3, 1], [0, 4]]
    assert found.f1 == pytest.approx({"a": 6 / 7, "b": 8 / 9})
    assert found.accuracy.estimate == 7 / 8 and not found.above_chance


def test_an_embedding_keeps_clusters_apart_and_copies_together():
    random, cluster = np.random.default_rng(0), np.arange(60) % 3
    states = 20 * random.normal(size=(3, 128))[cluster] + random.normal(size=(60, 128))
    plane = embed_states(np.concatenate([states, states[:1]]))
    distances = np.linalg.norm(plane[:60, None] - plane[:60], axis=2)
    same = cluster[:, None] == cluster
    assert distances[same].max() < distances[~same].min()
    assert np.array_equal(plane[0], plane[-1])


@pytest.mark.parametrize("distinct", [1, 2, 3, 4])
def test_very_few_states_still_embed(distinct):
    plane = embed_states(np.eye(8)[np.arange(6) % distinct])
    assert plane.shape == (6, 2) and len(np.unique(plane, axis=0)) == distinct
    assert -1e-9 <= plane.min() <= plane.max() <= 1 + 1e-9


def test_a_learning_curve_summarises_spans_of_training(tmp_path):
    path = tmp_path / "curve.csv"
    path.write_text("My run\n\nScore;Steps\n1,5;0\n2,5;10\n8;1000\n", encoding="utf-8-sig")
    assert learning_curve(path).to_dict("records") == [
        {"steps": 5, "score": 2, "low": 1.75, "high": 2.25, "games": 2},
        {"steps": 1000, "score": 8, "low": 8, "high": 8, "games": 1},
    ]
    path.write_text("steps,score\n10,many\n")
    with pytest.raises(UserError, match=r"curve\.csv.*many"):
        learning_curve(path)


def test_the_grid_shows_each_agents_own_game():
    agents = {"right": always(RIGHT), "left": always(LEFT)}
    frames = list(grid_frames(agents, [0, 1], steps=15))
    assert len(frames) == 30
    height, width = frames[-1].shape[:2]
    for row, side in enumerate((slice(-70, -30), slice(30, 70))):
        panel = frames[-1][row * height // 2 : (row + 1) * height // 2, : width // 2]
        paddle = (panel[400:420] == (200, 72, 72)).all(axis=2)
        assert paddle[:, side].any() and not paddle[:, 120:200].any()


def test_an_activation_video_follows_the_play():
    agent = random_agent()
    steps = list(Episode(agent, 0).play(8))
    first, *_, last = frames = list(activation_frames(agent.network, steps))
    panels = (first != last).any(axis=2)[:, :-8].reshape(2, -1, 3, (first.shape[1] - 8) // 3)
    assert len(frames) == 8 and panels.any(axis=(1, 3)).all()


@given(st.integers(1, 64), st.data())
def test_a_filter_has_its_own_tile_in_reading_order(count, data):
    lit = data.draw(st.integers(0, count - 1))
    maps = np.zeros((count, 3, 3), dtype=np.float32)
    maps[lit] = 1
    rows, columns = np.nonzero(tiled(maps, (210, 160))[..., 1] > 200)
    assert np.ptp(rows) == np.ptp(columns) and len(rows) == (np.ptp(rows) + 1) ** 2
    picture = mosaic(maps[:, None, :, :, None].repeat(3, axis=4))
    rows, columns = np.nonzero((picture == 1).all(axis=2))
    band, column = divmod(lit, COLUMNS)
    assert (rows.min() // 37, columns.min() // 34) == (band, column)
    assert tuple(picture[-1, -1]) == pytest.approx(GAP)
