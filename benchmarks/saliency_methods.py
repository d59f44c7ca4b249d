"""Each method's cost, and how well its share on the cue tells overfit agents from controls.

python benchmarks/saliency_methods.py [GAMES]

Prints a Markdown table. Both agents of every bundled pair see true hints.
"""

import sys
import time
from collections import defaultdict
from statistics import fmean, median

import torch
from scipy.stats import mannwhitneyu

from rightreason.stimuli.agents.agent import load_agent
from rightreason.stimuli.agents.card import list_agents
from rightreason.stimuli.explanations.saliency.catalogue import METHODS, find_method
from rightreason.stimuli.games.placement import cue_region, share
from rightreason.stimuli.play.episode import Episode

ROLES = ("overfit", "control")
STEPS, EVERY = 200, 25


def main(games: int) -> None:
    cards = [card for card in list_agents() if card.pair and card.role in ROLES]
    pairs = sorted({card.pair for card in cards})
    shares, costs = defaultdict(list), defaultdict(list)
    for card in cards:
        agent = load_agent(card.name)
        region = cue_region(card.cue, agent.game.actions)
        for seed in range(games):
            for step in list(Episode(agent, seed).play(STEPS))[EVERY - 1 :: EVERY]:
                for name in METHODS:
                    method, start = find_method(name), time.process_time()
                    scores = method(agent, step)["actor"]
                    costs[name].append(1000 * (time.process_time() - start))
                    on_cue = share([scores], region, card.preprocessing)
                    shares[name, card.pair, card.role].append(on_cue)

    print(f"Pairs: {', '.join(pairs)}; {games * STEPS // EVERY} decisions for each agent.\n")
    print("| Method | ms | Overfit | Control | AUC | Worst pair |\n|---|--:|--:|--:|--:|--:|")
    for name in METHODS:
        means = [fmean(fmean(shares[name, pair, role]) for pair in pairs) for role in ROLES]
        samples = [[shares[name, pair, role] for role in ROLES] for pair in pairs]
        areas = [mannwhitneyu(a, b).statistic / (len(a) * len(b)) for a, b in samples]
        print(
            f"| `{name}` | {median(costs[name]):.1f} | {means[0]:.1%} | {means[1]:.1%} "
            f"| {fmean(areas):.2f} | {min(areas):.2f} |"
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
