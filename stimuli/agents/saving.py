"""Writing an agent's folder."""

from pathlib import Path

import torch

from rightreason.stimuli.agents.agent import TEACHER_FOLDER, WEIGHTS_FILE, Agent, load_agent
from rightreason.stimuli.agents.card import (
    CARD_FILE,
    AgentCard,
    bundled_names,
    find_agent,
    read_card,
)
from rightreason.stimuli.agents.weights import save_network
from rightreason.study.files import file_sha256, write_text


def save_agent(agent: Agent, folder: Path, precision: torch.dtype | None = None) -> Agent:
    """Write the agent's folder, and return the agent as it will load from there."""
    card = agent.card
    if agent.teacher and not _is_bundled(agent.teacher):
        save_agent(agent.teacher, folder / TEACHER_FOLDER)
    if agent.network is not None:
        save_network(agent.network, card, folder / WEIGHTS_FILE, precision)
        card = card.model_copy(update={"sha256": file_sha256(folder / WEIGHTS_FILE)})
    write_card(card, folder)
    return load_agent(folder)


def write_card(card: AgentCard, folder: Path) -> None:
    write_text(folder / CARD_FILE, card.model_dump_json(indent=2) + "\n")


def _is_bundled(agent: Agent) -> bool:
    name = agent.card.name
    return name in bundled_names() and read_card(find_agent(name)) == agent.card
