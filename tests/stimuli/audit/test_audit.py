"""Whole audits, at their smallest."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rightreason.app.audit import audit
from rightreason.stimuli.agents.agent import load_agent
from rightreason.stimuli.audit.experiments import clips
from rightreason.stimuli.audit.experiments.amidar import MARGIN, enemy_distance
from rightreason.stimuli.audit.experiments.common import Subject, distances
from rightreason.stimuli.audit.experiments.tunnel import tunnel
from rightreason.stimuli.explanations.saliency.catalogue import find_method
from rightreason.stimuli.games.edits import amidar
from rightreason.stimuli.games.edits.catalogue import find_edit
from rightreason.study.errors import UserError
from support.players import untrained

SMALL = {"episodes": 3, "moments": 1, "seconds": 1}
PAGE = (Path(__file__).parents[3] / "docs/reference/audit.md").read_text(encoding="utf-8")
NAMED = {"objects", "edits", "methods", "saliency", "clips"}


def undocumented(value, inside=None):
    if isinstance(value, list):
        return set().union(*map(undocumented, value))
    if not isinstance(value, dict):
        return set()
    own = {key for key in value if inside not in NAMED and f"`{key}`" not in PAGE}
    return own.union(*(undocumented(entry, key) for key, entry in value.items()))


def test_an_audit_writes_its_report(tmp_path):
    settings = SMALL | {"methods": ["Jacobian"], "edits": ["remove-cue", "close-tunnel"]}
    results = audit("breakout-overfit-1", tmp_path, **settings)
    assert results == json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    assert not undocumented(results)
    assert list(results["objects"]) == ["ball", "paddle", "bricks", "score", "cue"]
    assert results["edits"]["remove-cue"]["action_effect"]["estimate"] > 0.1
    assert any("The wall has no tunnel" in note for note in results["left_out"])
    assert len(results["case_studies"]["tunnel"]["by_shift"]) == 18
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<video") == 6 and "simulator differ" in page
    assert page.count("Overlay: the jacobian map.</figcaption>") == 6 and "for 1 second;" in page
    bricks = results["objects"]["bricks"]["saliency"]["jacobian"]
    assert f"An even map puts {bricks['even_share']:.0%} here" in page
    assert f"p = {bricks['p_adjusted']:.3f}" in page


def test_a_clip_repeats_the_hints_as_the_verdict_does(monkeypatch):
    headers, draw = set(), clips.captioned
    monkeypatch.setattr(clips, "captioned", lambda p, text: headers.add(text) or draw(p, text))
    agent = load_agent("breakout-overfit-1")
    subject = Subject(agent, 0, {"edges": find_method("edges")})
    clips.side_by_side(subject, find_edit("move-ball", agent.card), 1)
    assert re.findall(r"(\d+)%", " ".join(headers)) == ["0"] * 8


def test_an_amidar_audit_runs_both_case_studies(tmp_path):
    results = audit(untrained("amidar"), tmp_path, **SMALL, methods=["jacobian"], video=False)
    assert not undocumented(results)
    score, distance = results["case_studies"].values()
    assert [row["schedule"] for row in score["estimates"]] == [
        "reset",
        "random",
        "fixed",
        "falling",
    ]
    assert [row["design"] for row in distance["estimates"]] == ["observed", "intervened"]
    # A score of 3,000 written to the screen is no reward.
    assert pd.read_csv(tmp_path / "tables" / "amidar_score.csv").reward.between(0, 200).all()


def test_a_game_without_edits_gets_what_applies_and_resumes(tmp_path):
    results = audit(untrained("enduro"), tmp_path, **SMALL, methods=["edges"])
    assert results["objects"] == {} and results["methods"]["edges"]["insertion"]
    assert "no built-in edits" in (tmp_path / "report.html").read_text(encoding="utf-8")

    next((tmp_path / ".cache").iterdir()).unlink()
    done = []
    again = audit(
        untrained("enduro"),
        tmp_path,
        **SMALL,
        methods=["edges"],
        progress=lambda *a: done.append(a),
    )
    assert again == results and [a[1:] for a in done] == [(2, 3), (3, 3)]


def test_saliency_that_sits_on_the_tunnel_is_seen_to_follow_it():
    def on_gaps(agent, step):
        gaps = np.zeros((210, 160), np.float32)
        gaps[57:63] = ~step.screen[57:63].any(axis=2)
        return {"actor": gaps}

    rows = tunnel(Subject(load_agent("breakout-control-1"), 0, {"gaps": on_gaps}))["tunnel"]
    assert set(rows.edit) == {"shift-wall", "mirror-all", "shift-all"}
    assert (rows.after == 1).all() and (rows.before[rows.apart] == 0).all()


def test_saliency_is_read_where_a_moved_enemy_now_is():
    def on_near_enemies(agent, step):
        ram, scores = step.ram.tobytes(), np.zeros((210, 160), np.float32)
        for enemy in amidar.enemies(ram).values():
            near = distances(enemy, scores.shape) < MARGIN - 3
            scores[near] = 300 - amidar.distance(enemy, amidar.player(ram))
        scores[-1, -1] = 1e6 - scores.sum()
        return {"actor": scores}

    subjects = (Subject(untrained("amidar"), seed, {"near": on_near_enemies}) for seed in (0, 1))
    moved = np.concatenate([enemy_distance(subject)["amidar_moved"] for subject in subjects])
    assert len(moved) >= 4 and np.corrcoef(moved["distance"], moved["share"])[0, 1] < -0.7


@pytest.mark.parametrize(
    ("agent", "settings", "message"),
    [
        ("breakout-teacher", {}, "is a script"),
        ("breakout-control-1", {"episodes": 2}, "--episodes must be from 3"),
        ("breakout-control-1", {"seconds": float("nan")}, "--seconds must be from 1"),
        ("breakout-control-1", {"methods": ["jacobain"]}, "Did you mean 'jacobian'"),
        ("breakout-control-1", {"methods": ["maps.npz"]}, "maps of edited games"),
        ("breakout-control-1", {"edits": ["move-enemy"]}, "not an edit of breakout"),
    ],
)
def test_mistakes_are_refused_before_any_work(tmp_path, agent, settings, message):
    with pytest.raises(UserError, match=re.escape(message)):
        audit(agent, tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()
