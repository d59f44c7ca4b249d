"""Two videos: agents side by side, and one agent's layers as it plays."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice

import cv2
import numpy as np
from numpy.typing import NDArray

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.layers import feature_maps, hidden_layer
from rightreason.stimuli.agents.networks import ConvNetwork
from rightreason.stimuli.compare.recording import reduced, reduced_shape
from rightreason.stimuli.games.game import Screen
from rightreason.stimuli.play.episode import Episode, Step
from rightreason.stimuli.play.tape import Arrays
from rightreason.stimuli.video.clip import encode_clip
from rightreason.stimuli.video.panels import GROUND, Panels
from rightreason.stimuli.video.writer import at_game_speed, video_rate

ZOOM = 2
TILE_SIDE = 520
"""The most that a game in the grid is enlarged to."""


def grid_frames(agents: Mapping[str, Agent], seeds: Sequence[int], steps: int) -> Iterator[Screen]:
    """A row of games for each agent, at game speed. A game that has ended stands still."""
    games = [(name, seed) for name in agents for seed in seeds]
    labels = [f"{name}, seed {seed}" for name, seed in games]
    game = next(iter(agents.values())).game
    shape = reduced_shape(game.shape)
    panels = Panels(labels, shape, len(seeds) if len(seeds) > 1 else 4, TILE_SIDE // max(shape))
    # Agents with a shorter frame skip make more decisions, so that all show the same time.
    length = round(steps * game.frame_rate / max(agent.decision_rate for agent in agents.values()))
    return panels.play([_film(Episode(agents[name], seed), length) for name, seed in games])


def _film(episode: Episode, length: int) -> Iterator[Screen]:
    frames = chain.from_iterable(step.film for step in episode.play(film=True))
    return map(reduced, at_game_speed(islice(frames, length), episode.agent.game))


def grid_video(agents: Mapping[str, Agent], seeds: Sequence[int], steps: int) -> Arrays:
    rate = video_rate(next(iter(agents.values())).game)
    return encode_clip(grid_frames(agents, seeds, steps), 1, rate).arrays()


def activation_video(agent: Agent, network: ConvNetwork, seed: int, steps: int) -> Arrays:
    played = list(Episode(agent, seed).play(steps))
    return encode_clip(activation_frames(network, played), 1, agent.decision_rate).arrays()


def activation_frames(network: ConvNetwork, steps: Sequence[Step]) -> Iterator[Screen]:
    """A frame for each decision. Each filter or unit is scaled to its own range over `steps`."""
    low = high = _layers(network, steps[0])
    for step in steps[1:]:
        layers = _layers(network, step)
        low, high = list(map(np.minimum, low, layers)), list(map(np.maximum, high, layers))
    low = [layer.min((1, 2), keepdims=True) for layer in low]
    high = [layer.max((1, 2), keepdims=True) for layer in high]
    labels = ["Screen", *(f"Convolution {n}" for n in range(1, len(low))), "Hidden layer"]
    shape = steps[0].screen.shape
    panels = Panels(labels, shape, columns=3, zoom=ZOOM)
    for step in steps:
        tiles = [
            tiled((layer - least) / np.maximum(most - least, 1e-6), shape)
            for layer, least, most in zip(_layers(network, step), low, high, strict=True)
        ]
        yield panels.compose([step.screen, *tiles])


def _layers(network: ConvNetwork, step: Step) -> list[NDArray[np.float32]]:
    """Each is [filters, rows, columns]; a hidden unit counts as a filter of one pixel."""
    maps = feature_maps(network, step.observation[None])
    hidden = hidden_layer(network, maps[-1].flatten(1), step.memory[None])
    return [layer[0].numpy() for layer in (*maps, hidden[..., None, None])]


def tiled(maps: NDArray[np.float32], screen: tuple[int, ...]) -> Screen:
    """Square maps with values from 0 to 1, in reading order on one panel."""
    (count, side), height, width = maps.shape[:2], ZOOM * screen[0], ZOOM * screen[1]
    columns = round((count * width / height) ** 0.5)
    rows = -(-count // columns)
    pitch = min(width // columns, height // rows)
    pixels = ((np.arange(pitch - 2) + 0.5) * side / (pitch - 2)).astype(int)
    levels = np.rint(maps * 255).astype(np.uint8).reshape(-1, side)
    colours = cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1].reshape(*maps.shape, 3)
    cells = np.full((rows * columns, pitch, pitch, 3), GROUND, dtype=np.uint8)
    cells[:count, :-2, :-2] = colours[:, pixels][:, :, pixels]
    mosaic = cells.reshape(rows, columns, pitch, pitch, 3).swapaxes(1, 2)
    panel = np.full((height, width, 3), GROUND, dtype=np.uint8)
    panel[: rows * pitch, : columns * pitch] = mosaic.reshape(rows * pitch, columns * pitch, 3)
    return panel
