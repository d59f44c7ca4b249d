"""The whole of `compare`, on very short games."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from imageio_ffmpeg import count_frames_and_secs

from rightreason.app.comparing import compare
from rightreason.stimuli.agents.saving import save_agent
from rightreason.stimuli.compare import distinctiveness, synthesis
from rightreason.stimuli.compare.settings import PARTS, parse_levels, parse_parts
from rightreason.stimuli.evaluation import evaluate
from rightreason.stimuli.play.episode import Episode
from rightreason.study.errors import UserError
from support.networks import always, random_agent

DOCS = (Path(__file__).parents[3] / "docs/reference/compare.md").read_text(encoding="utf-8")
SHORT = {"steps": 8, "max_steps": 30, "observation_noise": [0.5], "weight_noise": [0.5]}
NOISE = {"parts": "observation-noise", "episodes": 2, **SHORT}
ODD_NAME = "<b>$x$</b>/../=1"


@pytest.fixture(scope="module", autouse=True)
def little_work():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(synthesis, "ITERATIONS", 2)
        patch.setattr(distinctiveness, "FRAMES_PER_EPISODE", 8)
        yield


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Every part, for a network that stacks frames, a script, and a user's own policy."""
    folder = tmp_path_factory.mktemp("compare")
    stacked = save_agent(random_agent("four-frame", name=ODD_NAME), folder / "agent")
    (folder / "agent" / "curve.csv").write_text("steps,score\n100,1\n5000,7\n")
    agents = [folder / "agent", "breakout-teacher", always(2)]
    return compare(agents, folder / "out", episodes=2, seed=4, **SHORT), folder / "out", stacked


def test_a_part_that_does_not_apply_says_so(whole):
    results, out, _ = whole
    skipped = {(skip["agent"], skip["part"]): skip["reason"] for skip in results["skipped"]}
    inside = {"weight-noise", "filters", "hidden-embedding", "patches", "synthesis"}
    inside |= {"activation-video", "curves"}
    assert {part for agent, part in skipped if agent == "always-2"} == inside
    assert {part for agent, part in skipped if agent == "breakout-teacher"} == {
        "observation-noise",
        *inside,
    }
    assert ODD_NAME not in {agent for agent, _ in skipped}
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "No patches for breakout-teacher. It is a script" in page
    assert "No weight noise for always-2. Its network has no torch convolution" in page


def test_the_results_name_files_that_hold_what_was_played(whole):
    results, out, agent = whole
    assert json.loads((out / "results.json").read_text(encoding="utf-8")) == results
    steps = list(Episode(agent, 5).play(8))
    rollout = np.load(out / results["rollouts"][ODD_NAME][1])
    assert np.array_equal(rollout["frames"], [step.screen for step in steps])
    assert np.array_equal(rollout["ram"], [step.ram for step in steps])
    plain = results["observation_noise"][ODD_NAME][0]
    assert plain["scores"] == list(evaluate(agent, 2, 4, max_steps=30).scores)
    points = pd.read_csv(out / results["embeddings"]["hidden"][ODD_NAME]).query("seed == 5")
    assert points["action"].tolist() == [steps[index].action for index in points["step"]]
    assert set(np.load(out / results["patches"][ODD_NAME])["conv3_seeds"].ravel()) == {4, 5}
    assert np.load(out / results["synthesis"][ODD_NAME])["outputs_inputs"].shape == (5, 4, 84, 84)
    assert count_frames_and_secs(out / results["videos"]["activations"][ODD_NAME])[0] == 8
    assert [row["score"] for row in results["curves"][ODD_NAME]] == [1, 7]
    assert len(results["filters"][ODD_NAME]["temporal_bias"]) == 4


def test_a_name_stays_text(whole):
    _, out, _ = whole
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "<b>$x$" not in page and "&lt;b&gt;$x$" in page
    assert {path.name for path in out.parent.iterdir()} == {"agent", "out"}


def test_every_key_and_array_is_documented(whole):
    results, out, _ = whole

    def keys(value):
        if isinstance(value, dict):
            return {*value, *keys(list(value.values()))}
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    names = keys(results) - {agent["name"] for agent in results["agents"]} | set(PARTS)
    names |= set(np.load(out / results["rollouts"][ODD_NAME][0]))
    for part in ("patches", "synthesis"):
        names |= {name.split("_")[-1] for name in np.load(out / results[part][ODD_NAME])}
    assert names - set(re.findall(r"`([\w-]+)`", DOCS)) == set()


def test_an_agent_is_not_distinguishable_from_itself(tmp_path):
    agents = ["breakout-control-1"] * 2
    found = compare(agents, tmp_path, parts="distinctiveness", episodes=6, steps=8)
    assert found["distinctiveness"]["agents"] == [agents[0], f"{agents[0]} (2)"]
    assert found["distinctiveness"]["accuracy"]["estimate"] == 0.5
    assert not found["distinctiveness"]["above_chance"]
    assert "observation_noise" not in found


def test_an_interrupted_comparison_resumes_and_a_changed_agent_is_measured_again(tmp_path):
    def run(agent, stop_at=None):
        reports = []

        def progress(task, done, total):
            reports.append((task, done))
            if done == stop_at:
                raise KeyboardInterrupt

        compare([agent], tmp_path, progress=progress, **NOISE)
        return [done for task, done in reports if "noise" in task]

    with pytest.raises(KeyboardInterrupt):
        run(random_agent(), stop_at=3)
    assert run(random_agent()) == [3, 4]
    assert run(random_agent(seed=1)) == [0, 1, 2, 3, 4]


def test_an_earlier_runs_files_go_and_the_users_stay(tmp_path):
    def files():
        return {f"{p.parent.name}/{p.name}" for p in tmp_path.glob("[!.]*/*")}

    agents = [random_agent(name=name) for name in ("first", "second")]
    compare(agents, tmp_path, parts="filters,rollouts", episodes=1, steps=2)
    drawn = tmp_path / "figures" / "1-first-filters.svg"
    drawn.with_name("for-the-paper.svg").write_bytes(drawn.read_bytes())
    drawn.with_name("learning.svg").write_text("<svg>mine</svg>")
    drawn.with_name("2-second-filters.svg").write_text("<svg>edited</svg>")
    before = files()
    compare([random_agent(name="third")], tmp_path, parts="filters")
    assert before - files() == {
        *(f"figures/1-first-filters.{kind}" for kind in ("svg", "pdf")),
        *(f"rollouts/{stem}-seed-0.npz" for stem in ("1-first", "2-second")),
    }
    assert "figures/1-third-filters.svg" in files()


def test_workers_and_a_cluster_give_the_same_results(cli, tmp_path):
    agent, noise = "breakout-overfit-1", {**NOISE, "max_steps": 90}
    here = compare([agent], tmp_path / "here", **noise)
    assert any(here["observation_noise"][agent][0]["scores"])
    with LocalCluster(
        host="127.0.0.1",
        protocol="tcp",
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        address = cluster.scheduler_address
        assert compare([agent], tmp_path / "cluster", scheduler=address, **noise) == here
    options = [
        f"--{key.replace('_', '-')}={str(value).strip('[]')}" for key, value in noise.items()
    ]
    done = cli("compare", agent, "--out", tmp_path / "jobs", "--jobs", 2, *options)
    assert json.loads((tmp_path / "jobs" / "results.json").read_text()) == here
    assert "report.html" in done.stdout and "4/4" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": ["breakout-teacher", random_agent(game="pong")]}, "lstm plays pong"),
        ({"agents": ["breakout-teacher"] * 17}, "from 1 to 16 agents"),
        ({"agents": ["breakout-techer"]}, "Did you mean 'breakout-teacher'"),
        ({"parts": "filtres"}, "Did you mean 'filters'"),
        ({"parts": []}, "at least one part"),
        ({"episodes": 201}, "--episodes must be from 1 to 200"),
        ({"steps": 0}, "--steps must be from 1 to 5,000"),
        ({"weight_noise": [float("nan")]}, "each from 0 to 10"),
        ({"observation_noise": [0.1] * 21}, "at most 20 levels"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        compare(**{"agents": ["breakout-teacher"], "out": tmp_path / "out", **options})
    assert not (tmp_path / "out").exists()


def test_parts_and_levels_may_be_typed_loosely():
    wanted = ("observation-noise", "weight-noise", "videos")
    assert parse_parts(["Videos, noise"]) == parse_parts("videos weight_noise,noise") == wanted
    assert parse_levels("--x", "0,0.1, 0.2;1") == (0, 0.1, 0.2, 1)
    for ambiguous in ("0,1", "0,05;0,1", "a lot"):
        with pytest.raises(UserError, match="decimal points"):
            parse_levels("--x", ambiguous)
