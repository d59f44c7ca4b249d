"""From a request to finished agent folders, each with a measured card."""

from collections.abc import Mapping
from pathlib import Path

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.card import AgentCard
from rightreason.stimuli.evaluation import CARD_EPISODES
from rightreason.stimuli.games.cues import Cue
from rightreason.stimuli.games.gym import errand, meadow, road
from rightreason.stimuli.training.atari import train_atari
from rightreason.stimuli.training.request import Request
from rightreason.stimuli.training.small_games import train_errands, train_meadow, train_road
from rightreason.study.errors import UserError
from rightreason.study.progress import Progress, silent

TRAINERS = {meadow.NAME: train_meadow, errand.NAME: train_errands, road.NAME: train_road}
"""Every other game is an Atari game."""
USUAL_STEPS, FEWER_STEPS = 200_000, {errand.NAME: 40_000, road.NAME: 80_000}


def train(
    game: str,
    out: Path,
    *,
    algorithm: str = "distil",
    steps: int | None = None,
    seed: int = 0,
    network: str | None = None,
    name: str | None = None,
    teacher: str | Path | Agent | None = None,
    cue: Cue | None = None,
    reliability: float | None = None,
    advice: str | None = None,
    priorities: Mapping[str, float] | str | None = None,
    start_from: str | Path | None = None,
    learning_rate: float | None = None,
    filters: str | None = None,
    augment: bool = False,
    shortcut: str | None = None,
    overlooks: str | None = None,
    bfloat16: bool = False,
    snapshots: int = 0,
    episodes: int = CARD_EPISODES,
    device: str = "cpu",
    progress: Progress = silent,
) -> dict[Path, AgentCard]:
    """Train, or resume training.

    Args:
        game: An Atari ROM id, "meadow", "minigrid" or "road".
        out: The folder. A pair goes into its `overfit` and `control`.
        algorithm: "distil" makes a pair of students; "ppo" and "a2c" make one expert.
        steps: Decisions for each agent: 200,000, or 40,000 in MiniGrid and 80,000 on the road.
        seed: The same seed repeats the run.
        network: "lstm" or "four-frame". In the meadow, "objects" learns faster and better.
        name: The name on the card.
        teacher: Whom students imitate.
        cue: The form and place of their hints.
        reliability: Train one student, whose hints are true with this chance.
        advice: The teacher's "best" action, or one "sampled" from its policy.
        priorities: In the meadow, each reward's weight: a dictionary, or "apple=1,water=0.2".
        start_from: Begin with this agent's weights.
        learning_rate: Adam's, at the start.
        filters: "corner" or "free".
        augment: Small students, which learn under random harmless changes.
        shortcut: A natural shortcut in place of hints.
        overlooks: On the road, train one driver that overlooks this kind of obstacle.
        bfloat16: Convolutions in bfloat16.
        snapshots: How many agents to keep from along the way.
        episodes: Games to measure for the card.
        device: The torch device.
        progress: Called with `(task, done, total)`.

    Returns:
        Each folder written, with its card.

    Example:
        >>> cards = rightreason.train("minigrid", "pair", shortcut="place", steps=64, episodes=0)
        >>> [card.role for card in cards.values()]
        ['overfit', 'control']
    """
    out = Path(out)
    if steps is None:
        steps = FEWER_STEPS.get(game.strip().lower(), USUAL_STEPS)
    trainer = TRAINERS.get(game.strip().lower(), train_atari)
    if priorities and trainer is not train_meadow:
        raise UserError("--priorities go only with the game meadow.")
    if overlooks is not None and trainer is not train_road:
        raise UserError("--overlooks goes only with the game road.")
    arguments = locals()
    return trainer(Request._make(arguments[field] for field in Request._fields))
