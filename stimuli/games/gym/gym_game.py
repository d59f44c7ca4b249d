"""One run of a Gymnasium environment: a `Simulator`."""

import copy
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.games.game import Mask, Screen
from rightreason.stimuli.games.gym.masks import read_mask
from rightreason.stimuli.games.gym.running import Run
from rightreason.stimuli.games.gym.screens import as_screen

if TYPE_CHECKING:
    from rightreason.stimuli.games.gym.environment import Environment

MOST_DECISIONS = 108_000
"""An environment with no time limit still has to end."""
NO_SCREEN = np.zeros((0, 0, 3), np.uint8)


class GymGame:
    """Each has an environment of its own, so that no wrapper carries state from game to game."""

    advice: int | None = None
    hint: int | None = None
    lives = 0
    ram = np.zeros(0, np.uint8)

    def __init__(self, environment: "Environment", seed: int) -> None:
        self.environment, self._seed = environment, seed
        self.choices = np.random.default_rng(seed).spawn(4)[3]
        self.score, self.frames, self.over, self.checksum = 0.0, 0, False, 0
        self.timed_out = False
        self.screen = NO_SCREEN
        """Drawn only while filming, because that costs far more than a step."""
        self._moves: list[Any] = []
        self._run = Run(environment.maker, seed)
        self._observe()

    @property
    def env(self) -> Any:
        return self._open_run().env

    def _open_run(self) -> Run:
        if self._run.is_closed:
            self._run = self.__deepcopy__({})._run
        return self._run

    def _observe(self) -> None:
        with self.environment.blame:
            self.observation = self.environment.layout.encode(self._run.observation)
        self.checksum = zlib.crc32(self.observation.tobytes(), self.checksum)
        self.renew_mask()

    def renew_mask(self) -> None:
        run = self._open_run()
        self.allowed: Mask | None = read_mask(self.environment, run.env, run.observation, run.info)

    @staticmethod
    def observe(games: Sequence["GymGame"]) -> NDArray[np.float32]:
        return np.array([game.observation for game in games])

    def render(self) -> Screen:
        with (blame := self.environment.blame):
            screen = as_screen(self.env.render(), blame)
        if self.environment.shape not in (screen.shape[:2], NO_SCREEN.shape[:2]):
            raise blame.error("changes the size of its picture. Keep to one.")
        return screen

    def act(self, action: Any, film: list[Screen] | None = None) -> float:
        run, blame = self._open_run(), self.environment.blame
        self.screen = NO_SCREEN if film is None else self.render()
        self._moves.append(action)
        with blame:
            native = self.environment.native(action)
        reward, ended, cut = run.step(native, None if film is None else self.render)
        self.over = ended or cut or len(self._moves) >= MOST_DECISIONS
        self.timed_out = self.over and not ended
        if not self.over:
            self._observe()
        if not -np.inf < reward < np.inf:
            raise blame.error(f"gave the reward {reward}. Rewards must be finite.")
        self.checksum = zlib.crc32(f"{reward} {self.over}".encode(), self.checksum)
        # The last frame is the next decision's, unless there is none. No video skips that one.
        end = self.over * self.environment.stride
        self.frames = max(run.frames, 1) + end
        if film is not None:
            *between, last = run.film or [self.render()]
            film += [self.screen, *between, *[last] * end]
        self.score += reward
        return reward

    def random_action(self) -> Any:
        environment = self.environment
        if environment.bounds is not None:
            low, high = np.nan_to_num(environment.bounds, posinf=1, neginf=-1)
            return self.choices.uniform(low, np.maximum(low, high)).astype(np.float32)
        if self.allowed is not None:
            return int(self.choices.choice(np.flatnonzero(self.allowed)))
        return int(self.choices.integers(environment.actions))

    def __deepcopy__(self, memo: dict[int, Any]) -> "GymGame":
        """Few environments can be copied, but any that repeats can be played again."""
        twin = GymGame(self.environment, self._seed)
        for action in self._moves:
            twin.act(action)
        if twin.checksum != self.checksum:
            raise self.environment.does_not_repeat()
        twin.choices = copy.deepcopy(self.choices, memo)
        return twin
