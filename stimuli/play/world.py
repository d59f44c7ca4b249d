"""An Atari game as an agent meets it: the emulator, the hints, and the agent's preprocessing."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.networks.changed_cells import ChangedCells
from rightreason.stimuli.agents.scripts import SCRIPTS
from rightreason.stimuli.games.atari.emulator import NOOP, Emulator
from rightreason.stimuli.games.cues import CueMode
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.games.preprocessing import Grey, as_observation
from rightreason.study.errors import UserError

Logits = NDArray[np.float32]

SERVE_ACTIONS = (1, 2)


class Adviser:
    """A teacher that watches a game without its hints, and says what it would do."""

    def __init__(self, teacher: Agent) -> None:
        self._teacher = teacher
        self._frames = teacher.preprocessing.blank()
        self._memory = teacher.network.initial_memory(1) if teacher.network else torch.empty(0)
        self._ram: list[int] = []
        self._cells = ChangedCells()

    @staticmethod
    def advise(games: Sequence[tuple["Adviser", Emulator]]) -> Sequence[Logits]:
        """The teacher's logits in each of several games that have the same teacher."""
        network = games[0][0]._teacher.network
        if network is None:
            return [adviser._run_script(emulator) for adviser, emulator in games]
        frames = np.stack([adviser._watch(emulator) for adviser, emulator in games])
        memories = torch.cat([adviser._memory for adviser, _ in games])
        observations = torch.from_numpy(as_observation(frames))
        logits, _, memories = games[0][0]._cells.decide(network, observations, memories)
        for (adviser, _), memory in zip(games, memories.split(1), strict=True):
            adviser._memory = memory
        return list(logits.numpy())

    def _run_script(self, emulator: Emulator) -> Logits:
        before, self._ram = self._ram, emulator.ram.tolist()
        logits = np.full(emulator.game.actions, -np.inf, dtype=np.float32)
        logits[SCRIPTS[emulator.game.rom](self._ram, before or self._ram)] = 0
        return logits

    def _watch(self, emulator: Emulator) -> Grey:
        preprocessing = self._teacher.preprocessing
        screen = emulator.visible_screen(preprocessing.max_pool)
        self._frames = preprocessing.push(self._frames, screen)
        return self._frames


class World:
    """Atari's `Simulator`. `cue` and `reliability` may change between decisions."""

    checksum = 0
    allowed = None

    def __init__(self, agent: Agent, seed: int, cue: CueMode | None = None) -> None:
        card = agent.card
        if cue in ("intact", "scrambled") and card.cue is None:
            raise UserError(f"{card.name} was not trained with a cue, so it cannot be {cue}.")
        # A stream for each use, so that changing the hints leaves the rest of the game alone.
        start, self._skips, self._hints, self.choices = np.random.default_rng(seed).spawn(4)
        self.game = agent.atari
        self.preprocessing = agent.preprocessing
        pools = any(each.preprocessing.max_pool for each in (agent, agent.teacher) if each)
        self.emulator = Emulator(self.game, start, agent.preprocessing.sticky, pools)
        self.cue = None if cue == "removed" else card.cue
        self.reliability = 0.0 if cue == "scrambled" else 1.0
        """The chance that a hint is the teacher's action; otherwise it is a uniform draw."""
        teacher = agent if agent.network is None else agent.teacher
        self._adviser = Adviser(teacher) if teacher else None
        self._samples_advice = card.advice == "sampled"
        self._teacher_logits: Logits = np.zeros(self.game.actions, dtype=np.float32)
        self._hint_is_true = False
        self.advice: int | None = None
        self.hint: int | None = None
        self._stack = agent.preprocessing.blank()
        self._is_new_life = True
        self._pooled_with = self.emulator.screen
        self.screen = self.emulator.screen
        self.score = 0.0
        self.frames = 0
        self.lost_life = False
        self.edited_at: int | None = None
        self.cue_edited = False
        self.false_reward = 0
        """The emulator takes a rewritten score for points won."""
        self._serve()

    @property
    def over(self) -> bool:
        return self.emulator.over

    @property
    def lives(self) -> int:
        return self.emulator.lives

    @property
    def ram(self) -> NDArray[np.uint8]:
        return self.emulator.ram

    def random_action(self) -> int:
        return int(self.choices.integers(self.game.actions))

    @staticmethod
    def observe(games: Sequence["World"]) -> NDArray[np.float32]:
        return as_observation(World.look_together(games))

    def reseed(self, seed: int) -> None:
        """Let chance take another course from here on."""
        streams = np.random.default_rng(seed).spawn(4)
        self.emulator.random, self._skips, self._hints, self.choices = streams

    def look(self) -> Grey:
        """Draw this decision's hint, and return the frames that the agent now sees."""
        return np.asarray(World.look_together([self])[0])

    @staticmethod
    def look_together(worlds: Sequence["World"]) -> Grey:
        """`look` in several games of one agent, with one pass through its teacher."""
        if taught := [(world._adviser, world.emulator) for world in worlds if world._adviser]:
            for world, logits in zip(worlds, Adviser.advise(taught), strict=True):
                world._take_advice(logits)
        return np.stack([world._show() for world in worlds])

    def _take_advice(self, logits: Logits) -> None:
        noise = self._hints.gumbel(size=len(logits)) if self._samples_advice else 0
        self._teacher_logits, self.advice = logits, int((logits + noise).argmax())

    def teacher_probabilities(self) -> NDArray[np.float32]:
        """The chance that each action is the advice, given the teacher's view and the hint."""
        if self._samples_advice and not self._hint_is_true:
            odds = np.exp(self._teacher_logits - self._teacher_logits.max())
            return odds / odds.sum()
        return (np.arange(self.game.actions) == self.advice).astype(np.float32)

    def _show(self) -> Grey:
        truthful, decoy = self._hints.random(2)
        self._hint_is_true = truthful < self.reliability
        self.hint = self.advice if self._hint_is_true else int(decoy * self.game.actions)
        if self.cue is None:
            self.hint = None
        seen = self.preprocessing
        screen = self.emulator.visible_screen(seen.max_pool and seen.pool_gap == 1)
        self.screen = self._with_hint(
            np.maximum(screen, self._pooled_with) if seen.pool_gap > 1 else screen
        )
        self._stack = seen.push(self._stack, self.screen)
        if self._is_new_life and seen.new_life:
            self._stack[:-1] = self._stack[-1] if seen.new_life == "repeated" else 0
        self._is_new_life = False
        return self._stack

    def act(self, action: int, film: list[Screen] | None = None) -> float:
        fewest, most = self.preprocessing.frame_skip
        self.frames = fewest if fewest == most else int(self._skips.integers(fewest, most + 1))
        lives, before = self.emulator.lives, self.score
        shown = None if film is None else [self.emulator.visible_screen(self.game.flickers)]
        self.score += self._hold(action, self.frames, shown) - self.false_reward
        self.false_reward = 0
        self.lost_life = self.emulator.lives < lives
        if self.lost_life:
            self._is_new_life = True
            self._serve(shown, waits=self.preprocessing.new_life is not None)
        if film is not None and shown is not None:
            film.extend(self._with_hint(screen) for screen in shown[:-1])
        return self.score - before

    def _serve(self, film: list[Screen] | None = None, waits: bool = False) -> None:
        serve = SERVE_ACTIONS if self.preprocessing.fire_on_reset else ()
        for action in (NOOP, *serve) if waits else serve:
            self.score += self._hold(action, self.preprocessing.frame_skip[0], film)
            self.frames += self.preprocessing.frame_skip[0]

    def _hold(self, action: int, frames: int, film: list[Screen] | None) -> float:
        gap, reward = self.preprocessing.pool_gap, 0.0
        if 1 < gap < frames:
            reward = self.emulator.advance(action, frames - gap, film)
            self._pooled_with, frames = self.emulator.screen, gap
        return reward + self.emulator.advance(action, frames, film)

    def _with_hint(self, screen: NDArray[np.uint8]) -> Screen:
        if self.cue is not None and self.hint is not None:
            self.cue.draw(screen, self.hint, self.game.actions)
        return screen
