"""A step's reward, split by the kinds that the game names."""

from collections.abc import Mapping, Sequence
from numbers import Real

from rightreason.stimuli.play.episode import Episode
from rightreason.study.errors import UserError


def reward_parts(episode: Episode, kinds: Sequence[str]) -> list[float]:
    """Of the decision that was just made."""
    given = episode.simulator.info().get("rewards")
    parts = [given.get(kind) if isinstance(given, Mapping) else None for kind in kinds]
    if len(numbers := [float(part) for part in parts if isinstance(part, Real)]) < len(kinds):
        raise UserError(
            f"The study needs a number for each kind of reward ({', '.join(kinds)}) in every "
            f'step\'s info["rewards"], and the game of {episode.agent.card.name} gave '
            f"{given!r:.200}. Name the kinds as the game does, or have the game give them."
        )
    return numbers
