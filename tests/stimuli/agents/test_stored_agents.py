"""An agent folder that a release wrote must load, and compute the same, for ever.

Each file in formats/ holds a card, the names and shapes of its tensors, and what the network gave
at the time with weights drawn from a seed. Never change one: add another.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from rightreason.stimuli.agents.agent import load_agent
from rightreason.study.files import file_sha256

STORED = sorted(Path(__file__).with_name("formats").glob("*/*.json"))


def write_folder(stored, folder):
    random = np.random.RandomState(0)  # Unlike the newer generator, its stream is frozen.
    tensors = {
        name: np.asarray(random.normal(size=shape) / np.prod(shape[1:]) ** 0.5, dtype=np.float16)
        for name, shape in stored["tensors"].items()
    }
    save_file(tensors, folder / "weights.safetensors")
    card = stored["card"] | {"sha256": file_sha256(folder / "weights.safetensors")}
    (folder / "card.json").write_text(json.dumps(card))
    return card


def two_decisions(agent):
    seen = agent.card.preprocessing
    frames = np.random.RandomState(1).uniform(size=(2, 1, seen.stack, seen.size, seen.size))
    memory = agent.policy.initial_memory(1)
    for frame in torch.from_numpy(frames).float():
        logits, value, memory = agent.policy(frame, memory)
    return [*logits[0].tolist(), value.item()]


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_agent_opens_whole_and_computes_the_same(path, tmp_path):
    stored = json.loads(path.read_text(encoding="utf-8"))
    card = write_folder(stored, tmp_path)
    agent = load_agent(tmp_path)
    assert agent.card.model_dump(mode="json", exclude_unset=True) == card
    assert two_decisions(agent) == pytest.approx(stored["outputs"], abs=1e-4)
