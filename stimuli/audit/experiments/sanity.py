"""Two checks of a method that need no edit: randomisation and insertion (Huber et al. 2022)."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from scipy import ndimage, stats
from torch import nn

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.audit.experiments.common import Row, Subject, Tables
from rightreason.stimuli.explanations.saliency.method import Map
from rightreason.stimuli.explanations.saliency.probe import Probe
from rightreason.stimuli.play.episode import Step

FRACTIONS = np.array([0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, *np.linspace(0.1, 1, 19)])
RANDOM_ORDER = "random order"
SSIM_WINDOW, SSIM_FLOORS = 7, (0.01**2, 0.03**2)


def check_methods(subject: Subject, frames: int) -> Tables:
    random = np.random.default_rng(subject.seed)
    steps = [episode.step() for episode in subject.moments(frames)]
    maps = [{name: subject.explain(name, step) for name in subject.methods} for step in steps]
    insertion: list[Row] = [
        {"method": name, "fraction": fraction, "advantage": advantage}
        for step, by_method in zip(steps, maps, strict=True)
        for name, scores in {**by_method, RANDOM_ORDER: np.zeros((1, 1), np.float32)}.items()
        for fraction, advantage in zip(
            FRACTIONS, insertion_curve(subject.agent, step, scores, random), strict=True
        )
    ]
    randomisation: list[Row] = [
        {"method": name, "depth": depth, "layer": layer}
        | likeness(scores, subject.explain(name, step, randomised))
        for depth, (layer, randomised) in enumerate(cascade(subject.agent, subject.seed), 1)
        for step, by_method in zip(steps, maps, strict=True)
        for name, scores in by_method.items()
    ]
    return subject.tables(insertion=insertion, randomisation=randomisation)


def insertion_curve(agent: Agent, step: Step, scores: Map, random: np.random.Generator) -> Any:
    """The likeliest action's advantage over the mean action, as pixels return from black."""
    probe, preprocessing = Probe.of(agent, step), agent.preprocessing
    if scores.shape != probe.frame.shape:
        seen = agent.game.placed(scores)[slice(*preprocessing.rows)]
        scores = np.asarray(cv2.resize(seen, probe.frame.shape, interpolation=cv2.INTER_AREA))
    # Ties, of which a sparse map has thousands, are broken at random.
    order = np.lexsort((random.random(scores.size), -scores.ravel()))
    restored = order.argsort().reshape(scores.shape) < (FRACTIONS * scores.size)[:, None, None]
    logits = probe.answers((probe.frame * torch.from_numpy(restored)).split(probe.batch))[:, :-1]
    return (logits[:, int(step.logits.argmax())] - logits.mean(dim=1)).numpy()


def actor_layers(agent: Agent) -> list[str]:
    """The layers that the logits depend on and that can be re-initialised, from the output down."""
    if not isinstance(agent.policy, nn.Module):
        return []
    network, order = copy.deepcopy(agent.policy).requires_grad_(), {}
    for name, layer in network.named_modules():
        if hasattr(layer, "reset_parameters") and list(layer.parameters(recurse=False)):
            layer.register_forward_hook(lambda ran, *_, name=name: order.update({name: ran}))
    observation = torch.zeros(1, *agent.preprocessing.shape)
    with torch.enable_grad():
        logits = network(observation, agent.policy.initial_memory(1)).logits
        if logits.requires_grad:
            network.zero_grad()
            logits.sum().backward()
    return [
        name
        for name, layer in reversed(order.items())
        if any(weight.grad is not None for weight in layer.parameters())
    ]


def cascade(agent: Agent, seed: int) -> Iterator[tuple[str, Agent]]:
    """The agent with one more layer re-initialised each time, and that layer's name."""
    network: Any = agent.policy
    for depth, name in enumerate(actor_layers(agent)):
        network = copy.deepcopy(network)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed * 1000 + depth)
            network.get_submodule(name).reset_parameters()
        yield name, replace(agent, network=network)


def likeness(a: Map, b: Map) -> dict[str, float]:
    """Spearman's correlation and SSIM, each the better of `b` and its inverse.

    Places that both maps leave at zero are not compared: a blank background says nothing about
    the network, and would make any two sparse maps alike.
    """
    either = (a > 0) | (b > 0)
    if np.array_equal(a, b):
        return {"spearman": 1.0, "ssim": 1.0}
    x, y = (scores.astype(np.float64) / (scores.max() or 1) for scores in (a, b))
    varied = np.ptp(x[either]) > 0 and np.ptp(y[either]) > 0
    return {
        "spearman": abs(stats.spearmanr(x[either], y[either]).statistic) if varied else 0.0,
        "ssim": max(_ssim(x, other)[either].mean() for other in (y, 1 - y)),
    }


def _ssim(x: Any, y: Any) -> Any:
    mx, my, xx, yy, xy = (
        ndimage.uniform_filter(z, SSIM_WINDOW) for z in (x, y, x * x, y * y, x * y)
    )
    light, contrast = SSIM_FLOORS
    means = (2 * mx * my + light) / (mx**2 + my**2 + light)
    return means * (2 * (xy - mx * my) + contrast) / (xx - mx**2 + yy - my**2 + contrast)
