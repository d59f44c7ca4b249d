"""An agent as it is shown."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.games.cues import CueMode

if TYPE_CHECKING:
    from rightreason.stimuli.play.episode import Episode


@dataclass(frozen=True)
class Player:
    name: str = field(compare=False)
    agent: Agent
    cue: CueMode | None = None
    own_hints: bool = False
    """Show the agent's own moves as its hints, so that every agent seems to follow them."""

    @classmethod
    def of(cls, agent: Agent, cue: CueMode | None = None) -> "Player":
        return cls(agent.card.name, agent, cue)

    def start(self, seed: int) -> "Episode":
        from rightreason.stimuli.play.episode import Episode  # `check` needs no torch.

        return Episode(self.agent, seed, self.cue)
