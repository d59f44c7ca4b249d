"""A Gymnasium environment as a `Game`. What it does not declare is learnt from random play."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import cv2
import numpy as np
from ale_py.env import AtariEnv
from gymnasium import spaces

from rightreason.stimuli.games.atari.catalogue import FRAMES_PER_SECOND
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.games.gym.files_read import checksum_of, files_read
from rightreason.stimuli.games.gym.gym_game import GymGame
from rightreason.stimuli.games.gym.making import Maker
from rightreason.stimuli.games.gym.names import known_names
from rightreason.stimuli.games.gym.observations import Floats, Layout
from rightreason.stimuli.games.gym.running import Run
from rightreason.stimuli.games.gym.screens import is_blank
from rightreason.stimuli.own_code import Blame
from rightreason.study.errors import UserError

SAMPLED_DECISIONS, SAMPLED_GAMES, FILMED_EVERY = 120, 4, 8
USUAL_RATE, HIGHEST_RATE = 30, 60
ALIKE = 0.75
"""The correlation from which a picture in the observation counts as the screen itself."""
MOST_NUMBERS = 2**24
KEPT_NUMBERS, FEWEST_KEPT = 2**25, 3
"""Of large observations, only the last few of the random play are kept."""


@dataclass(frozen=True, eq=False)
class Environment:
    maker: Maker
    name: str
    layout: Layout
    action_space: Any
    action_names: list[str]
    frame_rate: float
    masked: bool
    """It has an action mask, and its agent keeps to it. Random play always does."""
    shape: tuple[int, int] = (0, 0)
    frames_a_decision: float = 1
    on_screen: bool = False
    """The observation is one picture, and that is the screen at another size."""
    sample: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """A few observations."""
    checksum: int = 0
    """Of the random play, and of the files that it read."""

    @property
    def blame(self) -> Blame:
        return self.maker.blame

    @property
    def actions(self) -> int:
        """How many there are or, for a Box, how many numbers make one."""
        return len(self.action_names)

    @property
    def bounds(self) -> Floats | None:
        """The lowest and the highest of a Box's actions."""
        if not isinstance(space := self.action_space, spaces.Box):
            return None
        return np.array([space.low.ravel(), space.high.ravel()], np.float32)

    @property
    def stride(self) -> int:
        return math.ceil(self.frame_rate / HIGHEST_RATE)

    def native(self, action: Any) -> Any:
        space = self.action_space
        if isinstance(space, spaces.Box):
            return np.array(action, space.dtype).reshape(space.shape)
        return int(space.start + action)

    def changed(self, changes: Mapping[str, Any]) -> "Environment":
        return replace(self, maker=replace(self.maker, changes=changes))

    def draws_nothing(self, when: str) -> UserError:
        return self.blame.error(
            f"draws only blank pictures {when}, so a clip would show nothing. Make it with "
            'render_mode="rgb_array", and see that render() gives levels from 0 to 255 on this '
            "machine. A simulator in 3D may need a display, or MUJOCO_GL=egl."
        )

    def does_not_repeat(self) -> UserError:
        return self.blame.error(
            "does not repeat: the same seed and actions gave another game, so a clip could show "
            "other play than was measured. Call super().reset(seed=seed), draw all chance from "
            "self.np_random, and keep no state outside the environment."
        )


def open_environment(
    source: str | Callable[..., Any],
    feature_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
    masked: bool = False,
) -> Environment:
    blame = Blame.of("the environment", source)
    if not (isinstance(source, str) or callable(source)):
        raise blame.error("must be an id, or a function that makes a new one at each call.")
    with files_read() as opened:
        declared = _declared(Maker(source, blame), feature_names, action_names, masked)
        environment = _sampled(declared)
    return replace(environment, checksum=environment.checksum ^ checksum_of(opened))


def _declared(
    maker: Maker,
    feature_names: Sequence[str] | None,
    action_names: Sequence[str] | None,
    masked: bool,
) -> Environment:
    run, blame = Run(maker, seed=0), maker.blame
    env = run.env
    maker, base = maker.portable(env), env.unwrapped
    with blame:
        layout, space = Layout.of(env.observation_space), env.action_space
    if not layout.parts or layout.usual.size > MOST_NUMBERS:
        raise blame.error(f"must observe from 1 to {MOST_NUMBERS:,} numbers. Wrap it so.")
    if not isinstance(space, spaces.Discrete | spaces.Box):
        raise blame.error(f"has the actions {space}. Wrap it to take a Discrete or a Box.")
    count = int(space.n) if isinstance(space, spaces.Discrete) else math.prod(space.shape)
    features, actions = known_names(env, layout, count)
    names = _named(blame, "feature_names", feature_names, features)
    return Environment(
        maker=maker,
        name=base.spec.id if base.spec else type(base).__name__,
        layout=replace(layout, feature_names=tuple(names)),
        action_space=space,
        action_names=_named(blame, "action_names", action_names, actions),
        frame_rate=_frame_rate(env),
        masked=masked,
    )


def _named(blame: Blame, what: str, given: Sequence[str] | None, usual: list[str]) -> list[str]:
    if given is not None and (isinstance(given, str) or len(given) != len(usual)):
        raise blame.error(f"needs a list of {len(usual)} {what}.")
    return usual if given is None else list(map(str, given))


def _frame_rate(env: Any) -> float:
    if isinstance(env.unwrapped, AtariEnv):  # It declares 30, however many frames it skips.
        skip = env.unwrapped._frameskip
        return FRAMES_PER_SECOND / (skip if isinstance(skip, int) else (sum(skip) - 1) / 2)
    return float(env.metadata.get("render_fps") or USUAL_RATE)


def _sampled(environment: Environment) -> Environment:
    """Play at random, and then the same again without filming."""
    blame, kept = environment.blame, max(KEPT_NUMBERS // environment.layout.usual.size, FEWEST_KEPT)
    recent, filmed = deque[Floats](maxlen=kept), deque[tuple[Floats, Screen]](maxlen=kept)
    frames, screens, checksum = list[int](), list[Screen](), 0
    has_mask = False
    for seed in range(SAMPLED_GAMES):
        game, first = GymGame(environment, seed), len(frames)
        while not game.over and len(frames) < SAMPLED_DECISIONS:
            recent.append(game.observation)
            has_mask |= game.allowed is not None
            if not np.isfinite(game.observation).all():
                raise blame.error("gave an observation with NaN or infinity in it.")
            film: list[Screen] | None = None if (len(frames) - first) % FILMED_EVERY else []
            game.act(game.random_action(), film)
            if film:
                filmed.append((recent[-1], film[0]))
                screens.append(film[0])
            frames.append(game.frames - game.over * environment.stride)
        screens.append(game.render())  # A short game would otherwise show only its start.
        checksum ^= game.__deepcopy__({}).checksum
        if len(frames) >= SAMPLED_DECISIONS:
            break
    if len({screen.shape for screen in screens}) != 1:
        raise blame.error("changes the size of its picture. Keep to one.")
    if is_blank(screens):
        raise environment.draws_nothing(f"in {len(frames)} decisions of random play")
    observations = list(recent)
    layout, (height, width, _) = environment.layout.fitted(observations), screens[0].shape
    return replace(
        environment,
        layout=layout,
        masked=environment.masked and has_mask,
        shape=(height, width),
        frames_a_decision=fmean(frames),
        on_screen=len(layout.map_shape) == 2 and _is_the_screen(layout, list(filmed)),
        sample=np.stack(observations[:: max(len(observations) // 3, 1)][:3]),
        checksum=checksum,
    )


def _is_the_screen(layout: Layout, filmed: list[tuple[Floats, Screen]]) -> bool:
    """Whether some channel looks like the screen, and also changes where the screen does."""
    (picture,) = layout.pictures
    seen = np.stack([picture.planes(observation) for observation, _ in filmed], axis=1)
    size = picture.sides[::-1]
    small = np.stack([cv2.resize(s, size, interpolation=cv2.INTER_AREA) for _, s in filmed])
    shown = [*np.moveaxis(small, -1, 0), small @ np.array([0.299, 0.587, 0.114])]

    def alike(a: np.ndarray, b: np.ndarray) -> bool:
        return bool(a.std() and b.std() and np.corrcoef(a.ravel(), b.ravel())[0, 1] > ALIKE)

    return any(
        alike(a, b) and alike(a - a.mean(0), b - b.mean(0)) for a in seen[-4:] for b in shown
    )
