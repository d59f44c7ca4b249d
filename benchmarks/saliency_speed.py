"""Perturbation saliency on one core, beside the paper's loop, Captum, and a matrix product.

python benchmarks/saliency_speed.py [AGENT ...]

The first agent is timed, then untrained networks of the other kinds. Drafts are compared with
exact maps for every agent. Times are the medians of interleaved rounds, in CPU time.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import fmean, median

import numpy as np
import torch
from captum.attr import Occlusion
from scipy.ndimage import gaussian_filter
from scipy.stats import spearmanr

from rightreason.stimuli.agents.agent import Agent, load_agent
from rightreason.stimuli.agents.networks import ConvNetwork, RecurrentNetwork, build_network
from rightreason.stimuli.explanations.saliency.methods.perturbation import perturbation
from rightreason.stimuli.explanations.saliency.probe import Probe
from rightreason.stimuli.explanations.saliency.receptive_fields import site_windows
from rightreason.stimuli.explanations.saliency.sweep import batched_sweep
from rightreason.stimuli.explanations.saliency.windowed import layer_shapes
from rightreason.stimuli.games.placement import sites
from rightreason.stimuli.games.preprocessing import FOUR_FRAMES, Preprocessing
from rightreason.stimuli.play.episode import Episode, Step

ROUNDS, CLIP = 5, 30
CAPTUM_BATCHES = (8, 16, 32, 64, 256)
MATRIX = 768


def papers_loop(agent: Agent, step: Step) -> dict[str, np.ndarray]:
    """One site at a time, the heads apart, with the mask and the blur made each time."""
    frame = step.observation[-1].numpy()
    size, memory, maps = len(frame), step.memory[None], {}
    for place, head in enumerate(("actor", "critic")):
        real, scores = agent.policy(step.observation[None], memory)[place], []
        for row in sites(size):
            for column in sites(size):
                y, x = np.ogrid[-row : size - row, -column : size - column]
                mask = gaussian_filter((x * x + y * y <= 1).astype(float), 5)
                mask /= mask.max()
                seen = step.observation.clone()
                seen[-1] = torch.from_numpy(frame * (1 - mask) + gaussian_filter(frame, 3) * mask)
                changed = agent.policy(seen[None], memory)[place]
                scores.append(float((changed - real).square().sum() / 2))
        maps[head] = np.array(scores)
    return maps


def captum(probe: Probe, batch: int) -> None:
    """As many sites, but one output and no blur."""
    Occlusion(probe).attribute(
        probe.frame[None], (5, 5), strides=5, target=0, perturbations_per_eval=batch
    )


def multiply_adds(network: ConvNetwork, size: int) -> int:
    """For the cells that a mask reaches, and their share of the first dense layer."""
    windows = site_windows(layer_shapes(network), size, 0.0, torch.device("cpu"))
    cells = np.array([int(windows.masks.any(-1).sum()), *map(len, windows.reads)])
    first, *later = network.convs
    dense = (
        network.cell.weight_ih if isinstance(network, RecurrentNetwork) else network.dense.weight
    )
    per_cell = [first.weight[:, -1].numel(), *(conv.weight.numel() for conv in later)]
    return int(cells @ per_cell + cells[-1] * later[-1].out_channels * len(dense))


def milliseconds(runs: dict[str, Callable[[], object]]) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, run in runs.items():
            if name != "loop":
                run()  # As in a clip, the run before has warmed the cache.
            start = time.process_time()
            run()
            times[name].append(1000 * (time.process_time() - start))
    return {name: median(found) for name, found in times.items()}


def watched(agent: Agent) -> list[Step]:
    """A stretch of a game. An untrained agent would lose the ball, so the teacher moves for it."""
    episode = Episode(replace(agent, teacher=load_agent("breakout-teacher")), 0)
    return [episode.step(episode.hinted.advice) for _ in range(60 + CLIP)][-CLIP:]


def report_speed(label: str, agent: Agent) -> None:
    clip = watched(agent)
    step = clip[-1]
    probe, matrix = Probe.of(agent, step), torch.rand(MATRIX, MATRIX)
    trial = {}
    for batch in CAPTUM_BATCHES:
        start = time.process_time()
        captum(probe, batch)
        trial[batch] = time.process_time() - start
    batches = sorted(trial, key=trial.__getitem__)[:2]
    took = milliseconds(
        {
            "loop": partial(papers_loop, agent, step),
            **{f"Captum, batch {batch}": partial(captum, probe, batch) for batch in batches},
            "general path": partial(batched_sweep, probe),
            "exact, one frame": partial(perturbation, agent, step),
            "exact": lambda: [perturbation(agent, each) for each in clip],
            "draft": lambda: [perturbation(agent, each, draft=True) for each in clip],
            "matrix": lambda: matrix @ matrix,
        }
    )
    took |= {name: took[name] / len(clip) for name in ("exact", "draft")}
    rate = MATRIX**3 / took.pop("matrix")
    took["arithmetic alone"] = multiply_adds(agent.policy, len(probe.frame)) / rate
    best_captum = min(took[f"Captum, batch {batch}"] for batch in batches)
    expected = papers_loop(agent, step)
    error = max(
        np.abs(scores.ravel() - expected[head]).max() / expected[head].max()
        for head, scores in perturbation(agent, step).items()
    )
    print(f"\n{label}: matrix product at {rate * 2e-6:.0f} GFLOP/s; error {error:.0e} of the peak")
    for name, ms in took.items():
        print(
            f"  {name:20}{ms:7.1f} ms{took['loop'] / ms:6.1f}x loop{best_captum / ms:6.1f}x Captum"
        )
    share = took["arithmetic alone"] / took["exact, one frame"]
    print(f"  one frame reaches {share:.0%} of the limit")


def report_draft(agent: Agent) -> None:
    steps = list(Episode(agent, 0).play(320))[20::15]
    pairs = [(perturbation(agent, step), perturbation(agent, step, draft=True)) for step in steps]
    for head in ("actor", "critic"):
        ranks = [spearmanr(exact[head], draft[head], axis=None).statistic for exact, draft in pairs]
        print(f"  {agent.card.name}, {head}: mean {fmean(ranks):.3f}, lowest {min(ranks):.3f}")


def untrained(architecture: str, preprocessing: Preprocessing) -> Agent:
    network = build_network(architecture, 4)
    # With torch's small starting weights, a blur moves the outputs little more than rounding does.
    for weight in network.parameters():
        weight *= 2.5
    return Agent.from_policy(network, "breakout", preprocessing)


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    agents = [load_agent(name) for name in sys.argv[1:] or ["breakout-control-1"]]
    report_speed(f"{agents[0].card.name} ({agents[0].card.architecture})", agents[0])
    report_speed("gru", untrained("gru", Preprocessing()))
    report_speed("four-frame", untrained("four-frame", FOUR_FRAMES))
    print("\nRank correlation of draft and exact maps, over 20 decisions:")
    for agent in agents:
        report_draft(agent)
