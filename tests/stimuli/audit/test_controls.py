"""The audit, on cases where the answer is known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch

from rightreason.analysis.audit.results import estimate
from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.agents.policy import Output
from rightreason.stimuli.audit.experiments.common import Subject
from rightreason.stimuli.audit.experiments.objects import edit_objects, territories
from rightreason.stimuli.audit.experiments.sanity import (
    FRACTIONS,
    actor_layers,
    cascade,
    check_methods,
    insertion_curve,
    likeness,
)
from rightreason.stimuli.explanations.saliency.catalogue import find_method
from rightreason.stimuli.games.cues import Box
from rightreason.stimuli.games.edits.catalogue import find_edit
from rightreason.stimuli.games.preprocessing import Preprocessing
from support.players import played, untrained

PROBES = {"cue": "scramble-cue", "score": "set-score"}


def audited(name, methods, experiment, episodes):
    agent, found = load_agent(name), {method: find_method(method) for method in methods}
    parts = [experiment(Subject(agent, seed, found)) for seed in range(episodes)]
    tables = {
        table: pd.concat(pd.DataFrame(part[table]) for part in parts if table in part)
        for table in set().union(*parts)
    }
    edits = {target: {"edit": edit} for target, edit in PROBES.items()}
    return estimate(tables, methods, edits, list(PROBES), [])


@cache
def objects_of(name):
    edits = {target: find_edit(edit, load_agent(name).card) for target, edit in PROBES.items()}
    results = audited(name, ["perturbation"], lambda s: edit_objects(s, edits, 1, seconds=1), 7)
    return results["objects"]


@pytest.mark.parametrize(("role", "drives"), [("overfit", True), ("control", False)])
def test_the_cue_drives_the_overfit_agent_and_not_the_control(role, drives):
    cue = objects_of(f"breakout-{role}-1")["cue"]
    assert cue["matters"] is drives
    claim = cue["saliency"]["perturbation"]
    assert (claim["highlighted"], claim["verdict"]) == (drives, "supported")


def test_an_object_outside_the_crop_has_exactly_no_share_and_no_effect():
    score = objects_of("breakout-control-1")["score"]
    share = score["saliency"]["perturbation"]["share"]
    for found in (score["action_effect"], score["score_effect"], share):
        assert (found.estimate, found.low, found.high, found.n) == (0, 0, 0, 7)
    assert score["matters"] is False


def test_the_edge_baseline_fails_the_randomisation_check_and_the_jacobian_passes():
    results = audited("breakout-overfit-1", ["edges", "jacobian"], lambda s: check_methods(s, 1), 4)
    edges, jacobian = results["methods"].values()
    assert edges["randomisation"]["verdict"] == "fails"
    assert jacobian["randomisation"]["verdict"] == "passes"


def test_the_cascade_runs_from_the_actor_down_and_spares_the_agent():
    agent = untrained("pong")
    before = {name: weight.clone() for name, weight in agent.network.state_dict().items()}
    assert actor_layers(agent) == ["actor", "cell", "convs.3", "convs.2", "convs.1", "convs.0"]
    _, (_, second), *_ = cascade(agent, seed=5)
    after = second.network.state_dict()
    changed = {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"actor", "cell"}
    assert all(map(torch.equal, before.values(), agent.network.state_dict().values()))


def test_a_map_is_like_its_inverse_but_a_shared_blank_is_no_likeness():
    a, b = np.random.default_rng(0).random((2, 80, 80))
    a.flat[0] = 0
    assert likeness(a, a.max() - a) == pytest.approx({"spearman": 1, "ssim": 1})
    a[20:], b[20:] = 0, 0
    assert max(likeness(a, b).values()) < 0.3


class OnePixel:
    def initial_memory(self, batch):
        return torch.zeros(batch, 0)

    def __call__(self, observation, memory):
        seen = observation[:, -1, 30, 7]
        return Output(seen[:, None] * torch.tensor([4.0, 0, 0, 0]), seen, memory)


def test_insertion_restores_the_pixel_that_matters_first_or_last():
    agent = Agent.from_policy(OnePixel(), "breakout", Preprocessing())
    step = played(agent, 5).step()
    step = replace(step, observation=torch.ones(1, 80, 80), logits=torch.eye(4)[0])
    right = np.zeros((80, 80), np.float32)
    right[30, 7] = 1
    early, late = (
        insertion_curve(agent, step, scores, np.random.default_rng(0))
        for scores in (right, 1 - right)
    )
    assert early.tolist() == [0] + [3] * (len(FRACTIONS) - 1)
    assert late.tolist() == [0] * (len(FRACTIONS) - 1) + [3]


def test_a_pixel_belongs_to_its_nearest_seen_object():
    objects = {"a": [Box(50, 10, 2, 2)], "b": [Box(50, 30, 2, 2)], "unseen": [Box(20, 90, 9, 9)]}
    owners = territories(objects, rows=(35, 195))
    assert owners[50, [0, 20, 21, 51, 52]].tolist() == [1, 1, 2, 2, 0]
    assert not owners[:35].any() and owners.max() == 2
