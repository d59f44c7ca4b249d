"""The agents of one comparison."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.study.errors import UserError

MOST_AGENTS = 16


def line_up(agents: Sequence[str | Path | Agent]) -> dict[str, Agent]:
    """Agents of one game, by the names on their cards. A name that repeats gets a number."""
    if not 1 <= len(agents) <= MOST_AGENTS:
        raise UserError(f"Name from 1 to {MOST_AGENTS} agents, not {len(agents)}.")
    lineup: dict[str, Agent] = {}
    for agent in map(load_agent, agents):
        names = (f"{agent.card.name} ({n})" if n > 1 else agent.card.name for n in count(1))
        lineup[next(name for name in names if name not in lineup)] = agent
    if len({agent.card.game for agent in lineup.values()}) > 1:
        games = "; ".join(f"{name} plays {agent.card.game}" for name, agent in lineup.items())
        raise UserError(f"These agents play different games: {games}. Compare agents of one game.")
    facts = {
        name: f"{agent.game.actions} {'continuous' if agent.is_continuous else 'discrete'} "
        f"actions, {agent.game.shape[1]}×{agent.game.shape[0]} pixels and "
        f"{agent.game.frame_rate:g} frames a second"
        for name, agent in lineup.items()
    }
    if len(set(facts.values())) > 1:
        each = "; ".join(f"{name} has {fact}" for name, fact in facts.items())
        raise UserError(f"These agents' environments differ: {each}. Wrap them alike.")
    return lineup
