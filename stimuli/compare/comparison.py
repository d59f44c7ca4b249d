"""Each part of a comparison, measured for the agents that it applies to."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.layers import open_network
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.compare.distinctiveness import hint_pixels, name_the_agent, sample_frames
from rightreason.stimuli.compare.filters import (
    first_filters,
    strongest_patches,
    why_no_temporal_bias,
)
from rightreason.stimuli.compare.recording import Arrays, rollout, spread
from rightreason.stimuli.compare.settings import CompareSettings
from rightreason.stimuli.compare.states import as_rows
from rightreason.stimuli.compare.synthesis import synthesise
from rightreason.stimuli.compare.videos import activation_video, grid_video
from rightreason.stimuli.play.noise import NoiseKind, noisy_layers
from rightreason.stimuli.play.scoring import (
    UNDISTURBED,
    Disturbance,
    Noise,
    RandomPlay,
    Series,
    score_series,
)
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.study.files import replacing

PATCHES = 3
MOST_CLASSIFIED_EPISODES = 20
EMBEDDED_STATES = 1_200
VIDEO_STEPS = 200

SCRIPT = "It is a script, with no network."
NO_CONVOLUTIONS = "Its network has no torch convolution that reads the frames."
NO_WEIGHTS = "Its network has no torch convolutions or linear layers to disturb."
ONLY_DISCRETE = "All that it observes is discrete, and takes no Gaussian noise."
NO_HIDDEN_LAYER = "It has no torch hidden layer from which a linear one reads the actions."
UNKNOWN_LAYERS = "Its network is not of a built-in architecture, so its layers are unknown."


@dataclass(frozen=True)
class AgentComparison:
    agents: Mapping[str, Agent]
    settings: CompareSettings
    out: Path
    cache: TaskCache
    skipped: list[dict[str, str]] = field(default_factory=list)

    def skip(self, part: str, agent: str, reason: str) -> None:
        self.skipped.append({"part": part, "agent": agent, "reason": reason})

    def stem(self, name: str) -> str:
        """An agent's name in file names. The number keeps apart names that differ only in case."""
        plain = re.sub(r"[^A-Za-z0-9]+", "-", name)[:60]
        return f"{list(self.agents).index(name) + 1}-{plain}".replace("--", "-").rstrip("-")

    @cached_property
    def rollouts(self) -> dict[str, list[Path]]:
        """Each agent's rollout files, in the order of the seeds."""
        seeds, steps = self.settings.seeds, self.settings.steps
        paths = {
            name: [self.out / "rollouts" / f"{self.stem(name)}-seed-{seed}.npz" for seed in seeds]
            for name in self.agents
        }
        wanted = {
            path: partial(rollout, agent, seed, steps)
            for name, agent in self.agents.items()
            for path, seed in zip(paths[name], seeds, strict=True)
        }
        for path, result in self.cache.results("Recording games", wanted).items():
            _write(path, result.content)
        return paths

    def noise_scores(self, kind: NoiseKind) -> dict[str, dict[float, list[float]]]:
        """By agent and level, a score for each seed."""
        if kind == "weight-noise":
            agents = self._able(kind, lambda agent: bool(noisy_layers(agent.network)), NO_WEIGHTS)
        else:
            agents = self._able(kind, _feels_noise, ONLY_DISCRETE)
        # Both kinds ask for the games without noise in the same words, so they are played once.
        noises = {n: Noise(kind, n) if n else UNDISTURBED for n in self.settings.levels(kind)}
        return self._scores(f"Playing with {kind}", agents, noises)

    @cached_property
    def random_scores(self) -> dict[str, list[float]]:
        """Random play, at each agent's pace and for as many decisions as under noise."""
        agents = {name: agent for name, agent in self.agents.items() if agent.network is not None}
        scores = self._scores("Playing at random", agents, {0: RandomPlay()})
        return {name: levels[0] for name, levels in scores.items()}

    def _scores(
        self, title: str, agents: Mapping[str, Agent], levels: Mapping[float, Disturbance]
    ) -> dict[str, dict[float, list[float]]]:
        wanted = {
            (name, level): Series(agent, self.settings.seeds, self.settings.max_steps, how)
            for name, agent in agents.items()
            for level, how in levels.items()
        }
        # Alone, so that a run with more episodes finds the earlier games stored.
        scores = score_series(wanted, partial(self.cache.results, title), alone=True)
        return {name: {level: scores[name, level] for level in levels} for name in agents}

    def filters(self) -> tuple[dict[str, NDArray[np.float32]], list[str]]:
        """The first layers' weights, and the agents whose channels are stacked frames."""
        agents = self._able("filters", lambda one: first_filters(one) is not None, NO_CONVOLUTIONS)
        stacking = []
        for name, agent in agents.items():
            if reason := why_no_temporal_bias(agent):
                self.skip("temporal-bias", name, reason)
            else:
                stacking.append(name)
        weights = {name: first_filters(agent) for name, agent in agents.items()}
        return {name: each for name, each in weights.items() if each is not None}, stacking

    def guesses(self) -> NDArray[np.int64] | None:
        """The agent that a classifier names, [agents, held-out seeds, frames]."""
        if len(self.agents) < 2 or self.settings.episodes < 2:
            for name in self.agents:
                self.skip("distinctiveness", name, "It takes two agents and two episodes, or more.")
            return None
        hints = hint_pixels(self.agents.values())
        frames = [
            [sample_frames(_read(path, "frames"), hints) for path in games]
            for games in (paths[:MOST_CLASSIFIED_EPISODES] for paths in self.rollouts.values())
        ]
        task = partial(_guesses, np.array(frames), self.settings.seed)
        return self.cache.result("Telling the agents apart", task)["guesses"]

    def game_states(self, array: str) -> dict[str, Arrays]:
        count = EMBEDDED_STATES // len(self.agents)
        return {name: self._states(name, array, count) for name in self.agents}

    def hidden_states(self) -> dict[str, Arrays]:
        states = {}
        for name, agent in self.agents.items():
            if "hidden" in _names(self.rollouts[name][0]):
                states[name] = self._states(name, "hidden", EMBEDDED_STATES)
            else:
                reason = NO_HIDDEN_LAYER if agent.environment else UNKNOWN_LAYERS
                self.skip("hidden-embedding", name, SCRIPT if agent.network is None else reason)
        return states

    def _states(self, name: str, array: str, count: int) -> Arrays:
        """About `count` rows of `array`, from all over an agent's games, and where each is from."""
        games = []
        for seed, path in zip(self.settings.seeds, self.rollouts[name], strict=True):
            states = as_rows(array, _read(path, array))
            steps = np.unique(spread(len(states), max(count // self.settings.episodes, 2)))
            facts = {"action": _read(path, "actions")[steps].reshape(len(steps), -1)[:, 0]}
            if self.agents[name].card.critic:
                facts["value"] = _read(path, "values")[steps]
            games.append(
                {"states": states[steps], "seed": np.full(len(steps), seed), "step": steps, **facts}
            )
        return {key: np.concatenate([game[key] for game in games]) for key in games[0]}

    def patches(self) -> dict[str, list[Arrays]]:
        """For each layer, as from `strongest_patches`, with `seeds` in place of `episodes`."""
        by_agent = {}
        for name, network in self._networks("patches").items():
            by_agent[name] = strongest_patches(network, self._observations(name), PATCHES)
            for layer in by_agent[name]:
                layer["seeds"] = layer.pop("episodes") + self.settings.seed
        return by_agent

    def _observations(self, name: str) -> Iterator[NDArray[np.uint8]]:
        for done, path in enumerate(self.rollouts[name], start=1):
            yield _read(path, "observations")
            self.cache.progress(f"Finding patches for {name}", done, self.settings.episodes)

    def syntheses(self) -> dict[str, list[Arrays]]:
        """For each convolution, and then for the outputs."""
        wanted = {
            (name, depth): partial(
                synthesise, self.agents[name], network, depth, self.settings.seed
            )
            for name, network in self._networks("synthesis").items()
            for depth in range(len(network.convs) + 1)
        }
        by_agent: dict[str, list[Arrays]] = {}
        for (name, _), result in self.cache.results("Synthesising inputs", wanted).items():
            by_agent.setdefault(name, []).append(result.load())
        return by_agent

    def videos(self) -> tuple[Path, dict[str, Path]]:
        """The grid, and each agent's activation video."""
        folder, steps = self.out / "videos", min(self.settings.steps, VIDEO_STEPS)
        seeds = self.settings.seeds[: {1: 3, 2: 3, 3: 3, 4: 2}.get(len(self.agents), 1)]
        grid = folder / "grid.mp4"
        networks = self._networks("activation-video")
        paths = {name: folder / f"{self.stem(name)}-activations.mp4" for name in networks}
        wanted = {grid: partial(grid_video, self.agents, seeds, steps)}
        for name, path in paths.items():
            agent = self.agents[name]
            wanted[path] = partial(activation_video, agent, networks[name], seeds[0], steps)
        for path, result in self.cache.results("Filming", wanted).items():
            _write(path, result["content"].tobytes())
        return grid, paths

    def _able(self, part: str, applies: Callable[[Agent], bool], reason: str) -> dict[str, Agent]:
        able = {name: agent for name, agent in self.agents.items() if applies(agent)}
        for name, agent in self.agents.items():
            if name not in able:
                self.skip(part, name, SCRIPT if agent.network is None else reason)
        return able

    def _networks(self, part: str) -> dict[str, ConvNetwork]:
        able = self._able(part, lambda agent: open_network(agent) is not None, UNKNOWN_LAYERS)
        return {name: network for name in able if (network := open_network(able[name]))}


def _feels_noise(agent: Agent) -> bool:
    return agent.network is not None and bool(agent.game.layout.noise_scale.any())


def _guesses(frames: NDArray[np.uint8], seed: int) -> Arrays:
    return {"guesses": name_the_agent(frames, seed)}


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as unfinished:
        unfinished.write_bytes(content)


def _names(path: Path) -> list[str]:
    with np.load(path) as arrays:
        return list(arrays)


def _read(path: Path, name: str) -> NDArray[Any]:
    with np.load(path) as arrays:
        return arrays[name]
