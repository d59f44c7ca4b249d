import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

from rightreason.stimuli.explanations.saliency import custom
from rightreason.stimuli.explanations.saliency.catalogue import find_method
from rightreason.stimuli.games.preprocessing import Preprocessing
from rightreason.study.errors import UserError
from support.saliency import screen_with, step_on, watcher

AGENT = watcher(Preprocessing())
STEP = step_on(AGENT, screen_with())


def test_a_bare_tensor_is_the_actors_map():
    scores = find_method(lambda agent, step: torch.ones(3, 4, requires_grad=True))(AGENT, STEP)
    assert list(scores) == ["actor"]
    assert scores["actor"].tolist() == [[1] * 4] * 3


def test_a_map_keeps_its_signs():
    assert find_method(lambda agent, step: [[-2, 3]])(AGENT, STEP)["actor"].tolist() == [[-2, 3]]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda agent, step: np.full((4, 4), np.nan), "NaN"),
        (lambda agent, step: step.observation, r"\[1, 80, 80\]"),
        (lambda agent, step: np.ones((513, 4)), "at most 512"),
        (lambda agent, step: {"value": np.ones((4, 4))}, "'actor' and 'critic'"),
        (lambda agent, step: "bright", "array of numbers"),
        (lambda step: 0, r"function\(agent, step\)"),
    ],
)
def test_a_bad_result_is_named(function, message):
    with pytest.raises(UserError, match=message):
        find_method(function)(AGENT, STEP)


def test_a_file_saved_on_windows_runs_where_the_file_is_not(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def flat(a, s):\n    return [[2.0]]\n", encoding="utf-8-sig", newline="\r\n")
    sent = pickle.dumps(find_method("mine.py:flat", folder=tmp_path))
    file.unlink()
    assert pickle.loads(sent)(AGENT, STEP)["actor"].tolist() == [[2]]


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("", "other.py:f", "missing"),
        ("g = 1", "mine.py:f", "no function called 'f'"),
        ("def f(:", "mine.py:f", "cannot be imported"),
        ("", "mine.py", "file.py:function"),
    ],
)
def test_a_bad_file_is_named(tmp_path, source, name, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(UserError, match=message):
        find_method(name, folder=tmp_path)(AGENT, STEP)


def test_precomputed_arrays_are_read_by_agent_seed_and_decision(tmp_path):
    np.savez(tmp_path / "custom-7.npz", Critic=np.arange(3.0).reshape(3, 1, 1))
    method = custom.Precomputed(tmp_path)
    assert method(AGENT, replace(STEP, seed=7, index=2)) == {"critic": [[2]]}
    with pytest.raises(UserError, match="holds 3 decisions"):
        method(AGENT, replace(STEP, seed=7, index=3))
    with pytest.raises(UserError, match=r"custom-8\.npz is missing"):
        method(AGENT, replace(STEP, seed=8))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"actor": np.ones((2, 4, 4)), "seed": 5}, "seed 5"),
        ({"actor": np.ones((4, 4))}, "rows, columns"),
        ({"arr_0": np.ones((2, 4, 4))}, "rows, columns"),
        ({"actor": np.array([[[{}]]])}, "not a .npz file of numbers"),
        ({"actor": np.ones((100, 4, 4))}, "unpacks to over"),
        (None, "not a .npz file"),
    ],
)
def test_bad_arrays_are_named(tmp_path, monkeypatch, arrays, message):
    monkeypatch.setattr(custom, "MAX_ARRAY_BYTES", 10_000)
    file = tmp_path / "scores.npz"
    file.write_text("1,2,3")
    if arrays:
        np.savez(file, **arrays)
    with pytest.raises(UserError, match=message):
        find_method(str(file))(AGENT, STEP)
