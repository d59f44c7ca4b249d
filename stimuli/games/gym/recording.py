"""Recorded episodes as a `Game`. Game `i` is episode `i`, and it can go only one way."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.games.cues import Hinting
from rightreason.stimuli.games.game import Mask, Screen
from rightreason.stimuli.games.gym.environment import NO_SCREEN, Environment
from rightreason.stimuli.games.layout import Floats
from rightreason.study.errors import UserError


@dataclass(frozen=True, eq=False)
class RecordedEpisode:
    frames: tuple[bytes, ...]
    """Each is deflated, since every task takes the whole recording along."""
    observations: NDArray[Any]
    actions: NDArray[Any]
    rewards: NDArray[Any]
    outputs: Floats | None
    """Q-values or logits."""
    terminated: bool | None
    """Whether the game ended by itself. None if the recording does not say."""
    digest: int
    """Equal for two episodes that show the same play."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Recording(Environment):
    episodes: tuple[RecordedEpisode, ...]

    @property
    def distinct(self) -> int:
        return len({episode.digest for episode in self.episodes})

    def start(self, seed: int) -> Any:
        if not 0 <= seed < (count := len(self.episodes)):
            raise self.errors.error(
                f"has {count:,} episodes, so it has no game {seed}. Keep the seeds from 0 to "
                f"{count - 1}, and ask for at most {count} episodes."
            )
        return Playback(self, seed)

    def cannot(self, what: str) -> UserError:
        return self.errors.error(
            f"holds only what was played, so it cannot {what}. For that, wrap the policy and its "
            "environment with Agent.from_gymnasium."
        )


class Playback:
    is_in_play = True

    def __init__(self, recording: Recording, seed: int) -> None:
        self._recording, self._episode, self._at = recording, recording.episodes[seed], 0
        self.choices = np.random.default_rng(seed)
        self.score, self.frames, self.over, self.timed_out = 0.0, 0, False, False
        self.checksum, self.screen = self._episode.digest % 2**32, NO_SCREEN

    @property
    def allowed(self) -> Mask | None:
        """Only what was done can be done."""
        if self.over or self._recording.bounds is not None:
            return None
        return np.asarray(np.arange(self._recording.actions) == self._episode.actions[self._at])

    def info(self) -> dict[str, Any]:
        """The coming decision's "action", and the "outputs" that it was made from."""
        if self.over:
            return {}
        action, outputs = self._episode.actions[self._at], self._episode.outputs
        if (allowed := self.allowed) is None:
            return {"action": action.copy(), "outputs": action}
        return {"action": int(action), "outputs": allowed if outputs is None else outputs[self._at]}

    def look(self) -> NDArray[Any]:
        return np.asarray(self._episode.observations[self._at])

    def as_observation(self, looks: NDArray[Any]) -> Floats:
        return looks.astype(np.float32)

    def render(self) -> Screen:
        pixels = bytearray(zlib.decompress(self._episode.frames[self._at]))
        return np.frombuffer(pixels, np.uint8).reshape(*self._recording.shape, 3)

    def act(self, action: Any, film: list[Screen] | None = None) -> float:
        episode = self._episode
        if self.over or not np.array_equal(action, episode.actions[self._at]):
            raise self._recording.cannot("show what another action would have led to")
        self.screen = NO_SCREEN if film is None else self.render()
        reward = float(episode.rewards[self._at])
        self._at, self.score = self._at + 1, self.score + reward
        self.over = self._at == len(episode.rewards)
        self.timed_out = self.over and not episode.terminated
        end = self.over * self._recording.stride  # No video skips a game's last frame.
        self.frames = 1 + end
        if film is not None:
            film += [self.screen, *(self.render() for _ in range(end))]
        return reward

    def random_action(self) -> Any:
        raise self._recording.cannot("be played at random")

    def edits(self) -> dict[str, Any]:
        raise self._recording.cannot("be edited")

    def edit(self, edit: Any, random: np.random.Generator, hinting: Hinting) -> Hinting:
        raise self._recording.cannot("be edited")

    def __deepcopy__(self, memo: object) -> "Playback":
        twin = Playback(self._recording, 0)
        vars(twin).update(vars(self))
        return twin
