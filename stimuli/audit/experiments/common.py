"""What the experiments share: moments to test, shares of saliency, and tables of rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.explanations.saliency.method import Map, SaliencyMethod
from rightreason.stimuli.explanations.saliency.methods.objects import find_objects
from rightreason.stimuli.games.cues import Box
from rightreason.stimuli.play.branches import PATIENCE
from rightreason.stimuli.play.episode import Episode, Step
from rightreason.study.errors import UserError

Row = dict[str, Any]
Tables = dict[str, NDArray[Any]]

GAP_SECONDS = 2, 10


@dataclass(frozen=True)
class Subject:
    """One episode of the agent under audit."""

    agent: Agent
    seed: int
    methods: Mapping[str, SaliencyMethod]

    def moments(self, count: int) -> Iterator[Episode]:
        """The game, in play, at random times. The caller may play it on."""
        episode, random = Episode(self.agent, self.seed), np.random.default_rng([self.seed, 1])
        for _ in range(count):
            for _ in episode.play(self.agent.decisions(random.uniform(*GAP_SECONDS))):
                pass
            if not wait_for_play(episode):
                return
            yield episode

    def explain(self, method: str, step: Step, agent: Agent | None = None) -> Map:
        """The actor's map, on the method's own grid."""
        scores = self.methods[method](agent or self.agent, step)
        if "actor" not in scores:
            raise UserError(f"The audit tests the actor's map, and the method {method} gives none.")
        return scores["actor"]

    def placed(self, method: str, step: Step) -> Map:
        """A screen map whose sums are shares of saliency."""
        scores = self.agent.game.placed(self.explain(method, step))
        if method != "object":
            return scores
        # This method scores whole patches. Summed by pixel, a large one would count many times.
        labels, _ = find_objects(step.screen, self.agent.preprocessing.rows)
        return (scores / np.bincount(labels.ravel())[labels]).astype(np.float32)

    def tables(self, **rows: list[Row]) -> Tables:
        """Each table that has rows, as a record array that names the episode."""
        return {
            name: np.rec.fromrecords(  # type: ignore[call-overload]
                [(self.seed, *row.values()) for row in some], names=["episode", *some[0]]
            )
            for name, some in rows.items()
            if some
        }

    def action_change(self, plain: Sequence[Step], shadow: Sequence[Step]) -> float:
        """The mean total variation distance between the branches' action probabilities.

        For an agent without any, it is the share of decisions whose best action changes.
        The first decision is left out, because it is made before the edit is drawn.
        """
        changes = [
            float(a.logits.argmax() != b.logits.argmax())
            if takes_its_best(self.agent)
            else float((a.logits.softmax(0) - b.logits.softmax(0)).abs().sum() / 2)
            for a, b in zip(plain[1:], shadow[1:], strict=False)
        ]
        return float(np.mean(changes)) if changes else np.nan


def takes_its_best(agent: Agent) -> bool:
    return agent.card.greedy or agent.outputs != "logits"


def wait_for_play(episode: Episode) -> bool:
    for _ in range(PATIENCE):
        if episode.over:
            break
        if episode.atari.is_in_play:
            return True
        episode.step()
    return False


def ram_of(episode: Episode) -> bytes:
    return episode.atari.emulator.ram.tobytes()


def distances(box: Box, shape: tuple[int, ...]) -> NDArray[np.intp]:
    """How far each screen pixel is from the box, across or down, whichever is more."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    down = np.maximum(box.top - rows, rows - (box.top + box.height - 1))
    across = np.maximum(box.left - columns, columns - (box.left + box.width - 1))
    return np.maximum(down.clip(min=0), across)


def share_near(scores: Map, box: Box, margin: int) -> float:
    total, near = scores.sum(dtype=np.float64), distances(box, scores.shape) <= margin
    return float(scores[near].sum(dtype=np.float64) / total) if total else 0.0
