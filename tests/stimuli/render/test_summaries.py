"""Summaries of a game whose important moments are known."""

import json
from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

import rightreason
from rightreason.stimuli.explanations.summaries.importance import best_minus_worst, criticality
from rightreason.stimuli.explanations.summaries.pool import sketch
from rightreason.stimuli.explanations.summaries.selection import select, window_starts
from rightreason.study.errors import UserError
from support.games import clock, track
from support.games.clock_study import clock_study
from support.networks import random_agent
from support.rendering import read_frames


def summary(tmp_path, method, agent=clock.steady, **options):
    options = {"count": 3, "episodes": 3, "seconds": 0.8} | options
    moments = rightreason.summarize(agent(), tmp_path, method=method, **options)["moments"]
    return [(each["seed"], each["step"], round(each["importance"], 3)) for each in moments]


def steps_shown(path):
    """The step that each frame shows, or None in the dim part of a break."""
    pixels = read_frames(path)[:, 8, 8]
    return [round(red / 4) if blue > 150 else None for red, _, blue in pixels]


def test_highlights_are_the_widest_gaps_that_do_not_overlap_with_a_break_between(tmp_path):
    assert summary(tmp_path, "highlights") == [(0, 10, 9), (1, 25, 7), (2, 50, 6)]
    shown, pause = steps_shown(tmp_path / "summary.mp4"), [None] * 4
    expected = [
        *range(6, 14),
        13,
        13,
        13,
        *pause,
        *range(21, 29),
        28,
        28,
        28,
        *pause,
        *range(46, 54),
    ]
    assert shown == pytest.approx(expected, abs=1)


def test_the_command_prints_the_moments_alone(tmp_path, cli):
    arguments = [
        "--method",
        "highlights",
        "--count",
        "2",
        "--episodes",
        "1",
        "--seed",
        "1",
        "--json",
        "--out",
    ]
    printed = json.loads(cli("summarize", f"{clock.__file__}:steady", *arguments, tmp_path).stdout)
    assert list(printed) == ["moments"] and len(printed["moments"]) == 2
    assert printed["moments"][0] == {"seed": 1, "step": 25, "importance": 7}


def test_diverse_highlights_pass_over_a_state_that_is_shown_already(tmp_path):
    assert summary(tmp_path, "highlights", episodes=4, count=2) == [(0, 10, 9), (3, 10, 9)]
    assert summary(tmp_path, "highlights-div", episodes=4, count=2) == [(0, 10, 9), (3, 12, 8)]


def test_critical_states_are_the_best_minus_the_mean_and_can_be_stills(tmp_path):
    assert summary(tmp_path, "critical", count=2, gallery=True) == [(0, 10, 5), (1, 25, 3.889)]
    colours = {colour for _, colour in Image.open(tmp_path / "summary.png").getcolors(9999)}
    assert {red // 4 for red, green, blue in colours if (green, blue) == (0, 200)} == {10, 25}


def test_the_baselines_ignore_the_agent(tmp_path):
    assert sorted(each[:2] for each in summary(tmp_path, "first")) == [(0, 0), (0, 19), (0, 34)]
    ours, theirs = (summary(tmp_path, "random", agent) for agent in (clock.steady, clock.idle))
    assert sorted(each[:2] for each in ours) == sorted(each[:2] for each in theirs)
    assert summary(tmp_path, "random", seed=3) != ours


def test_disagreements_are_where_the_agents_differ_or_a_refusal(tmp_path):
    moments = summary(tmp_path, "disagreements", other=clock.nervous(), count=4)
    assert sorted(each[:2] for each in moments) == [(0, 10), (0, 40), (1, 25), (2, 50)]
    with pytest.raises(UserError, match=r"never disagree in 3 games\. Play more"):
        summary(tmp_path, "disagreements", other=clock.twin())
    more = summary(tmp_path, "disagreements", other=clock.nervous(), count=5)
    assert len(more) == 5 and max(seed for seed, *_ in more) > 2


def test_importance_without_q_values():
    game = {"outputs": np.log([[0.7, 0.2, 0.1], [1 / 3] * 3]), "value": np.array([1.0, 4])}
    assert best_minus_worst(random_agent(), game) == pytest.approx([np.log(7), 0])
    divergence = stats.entropy([0.7, 0.2, 0.1], [1 / 3] * 3)
    assert criticality(random_agent(), game) == pytest.approx([divergence, 0])
    assert best_minus_worst(random_agent(outputs="actions"), game).tolist() == [0, 3]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=4), st.integers(1, 8), st.integers(0, 99))
def test_selection_equals_sorting_every_decision(lengths, window, seed):
    random, gap = np.random.default_rng(seed), seed % 4
    games = dict(enumerate(map(random.random, lengths)))
    expected = []
    for _, game, step in sorted((-r, g, s) for g in games for s, r in enumerate(games[g])):
        start = window_starts(lengths[game], window)[step]
        if all(game != other or abs(start - at) >= window + gap for other, _, at in expected):
            expected.append((game, step, start))
    assert select(games, lambda _, ranks: ranks, 5, window, gap) == expected[:5]


def test_a_sketch_keeps_distances():
    pictures = np.random.default_rng(1).random((6, 4, 84, 84), np.float32)
    for a, b in combinations(pictures, 2):
        assert np.linalg.norm(sketch(a) - sketch(b)) == pytest.approx(
            np.linalg.norm(a - b), rel=0.25
        )


def test_any_overlay_combines_with_any_summary_and_the_manifest_says_why(tmp_path):
    views = {
        "top": 'summary = "highlights"',
        "both": 'summary = "highlights", method = "perturbation"',
        "chance": 'kind = "summary", summary = "highlights", sham = true',
        "lent": 'summary = "highlights", method = "perturbation", sham = true',
        "stills": 'summary = "critical", gallery = true, method = "jacobian"',
        "apart": 'summary = "disagreements"',
    }
    folder = clock_study(
        tmp_path, "steady", "nervous", views=views, trial='donor = "clock.py:twin"'
    )
    manifest = rightreason.render_study(folder).manifest
    ours, theirs = (
        {v: manifest.clips[f] for v, f in s.clips.items()} for s in manifest.trials["trial"].stimuli
    )
    assert {view: clip.seconds for view, clip in ours.items()} == dict.fromkeys(views, 3) | {
        "stills": 0
    }
    top = ours["top"].origin
    reasons = {
        (each.seed % 3, each.reason.step, each.reason.importance) for each in (top, *top.then)
    }
    assert reasons == {(0, 10, 9), (1, 25, 7)}
    assert ours["both"].origin == ours["lent"].origin == top and not ours["top"].overlay
    assert ours["chance"].origin.reason.summary == "random"
    assert ours["lent"].overlay.donor.agent == "clock.py:twin"
    tall = {view: clip.height / clip.width for view, clip in ours.items()}
    assert tall["lent"] == tall["both"] > tall["top"]
    assert ours["stills"].media == "image"
    assert ours["apart"].origin.reason == theirs["apart"].origin.reason
    # Green shows the last action: only the nervous agent's branch leaves action 0.
    files = (folder / "clips" / each.clips["apart"] for each in manifest.trials["trial"].stimuli)
    assert [read_frames(file)[:, 8, 8, 1].max() > 50 for file in files] == [False, True]
    assert manifest.giveaways["points gained in the view apart"]["higher"] == 1
    assert rightreason.render_study(folder).made == 0


def test_check_names_a_view_that_cannot_be(tmp_path):
    views = {
        "a": "gallery = true",
        "b": 'kind = "action-values", method = "rise"',
        "c": 'summary = "best"',
    }
    problems = rightreason.check_study(
        clock_study(tmp_path, "steady", "idle", views=views)
    ).problems
    assert {"views.a.summary", "views.b.method", "views.c.summary"} <= {
        each.key for each in problems
    }


@pytest.mark.parametrize("method", ["highlights", "highlights-div", "critical"])
@pytest.mark.parametrize(
    ("outputs", "policy"),
    [
        ("actions", lambda seen: seen[:, 0] // 5 % 2 + 2),
        ("q-values", lambda seen: seen[:, :1] + torch.arange(4)),
    ],
)
def test_moments_that_all_tie_are_no_highlights(tmp_path, method, outputs, policy):
    agent = rightreason.Agent.from_gymnasium(track.Track, policy, outputs=outputs)
    options = {"count": 2, "episodes": 2, "gallery": True}
    with pytest.raises(UserError, match=r"cannot tell the moments.*q_values or logits.*'random'"):
        rightreason.summarize(agent, out=tmp_path, method=method, **options)
    assert (
        len(rightreason.summarize(agent, out=tmp_path, method="random", **options)["moments"]) == 2
    )
