import numpy as np
import pytest
import torch

from rightreason.analysis.compare.robustness import noise_curves
from rightreason.stimuli.agents.agent import load_agent
from rightreason.stimuli.evaluation import evaluate
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.play.gain import share_kept
from rightreason.stimuli.play.noise import noisy
from rightreason.stimuli.play.scoring import Noise
from rightreason.study.errors import UserError
from support.networks import always, random_agent
from support.players import scores_of

KINDS = ["observation-noise", "weight-noise"]


@pytest.mark.parametrize("kind", KINDS)
def test_zero_noise_gives_the_plain_score_and_great_noise_ruins_it(kind):
    agent = load_agent("breakout-overfit-1")
    plain = evaluate(agent, 1, seed=3, max_steps=200).scores[0]
    assert scores_of(agent, [3], 200, Noise(kind, 0)) == [plain]
    assert scores_of(agent, [3], 200, Noise(kind, 5)) < [plain]


@pytest.mark.parametrize("kind", KINDS)
def test_zero_noise_changes_no_logit_and_the_seed_repeats_the_noise(kind):
    def logits(agent):
        return torch.stack([step.logits for step in Episode(agent, 1).play(4)])

    agent = random_agent()
    plain, once = logits(agent), logits(noisy(agent, kind, 0.3, 1))
    assert torch.equal(logits(noisy(agent, kind, 0, 1)), plain)
    assert torch.equal(logits(noisy(agent, kind, 0.3, 1)), once)
    assert not torch.equal(logits(noisy(agent, kind, 0.3, 2)), once)
    assert torch.equal(logits(agent), plain)


def test_observation_noise_is_fresh_and_of_the_stated_size():
    agent = always(0)
    steps = list(Episode(noisy(agent, "observation-noise", 0.2, 0), 0).play(2))
    first, second = (
        (seen[0] - step.observation).ravel()
        for seen, step in zip(agent.network.seen, steps, strict=True)
    )
    assert float(first.std()) == pytest.approx(0.2, rel=0.03)
    assert abs(first.mean()) < 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05


def test_weight_noise_touches_only_the_convolutions_weights():
    agent = random_agent()
    before = agent.network.state_dict()
    for name, after in noisy(agent, "weight-noise", 0.1, 0).network.state_dict().items():
        wanted = 0.1 if name.startswith("convs") and name.endswith("weight") else 0
        assert float((after - before[name]).square().mean()) ** 0.5 == pytest.approx(wanted, 0.15)


def test_noise_needs_something_to_disturb():
    with pytest.raises(UserError, match="no torch convolutions"):
        noisy(always(0), "weight-noise", 0.1, 0)
    with pytest.raises(UserError, match="is a script"):
        noisy(load_agent("breakout-teacher"), "observation-noise", 0.1, 0)


def test_scores_are_normalised_by_the_own_and_by_the_best_gain():
    scores = {
        "strong": {0: [41, 42, 43], 0.1: [21, 22, 23]},
        "weak": {0.1: [1, 2, 3], 0: [11, 12, 13]},
        "useless": {0: [0, 4, 3], 0.1: [1, 2, 3]},
    }
    curves = noise_curves(scores, dict.fromkeys(scores, (1, 2, 3)), share_kept)
    assert [row.score.estimate for row in curves["weak"]] == [12, 2]
    assert [row.of_own.estimate for row in curves["strong"]] == [1, 0.5]
    assert [row.of_own.estimate for row in curves["weak"]] == [1, 0]
    assert [row.of_best.estimate for row in curves["weak"]] == [0.25, 0]
    assert curves["useless"][1].of_own.estimate is None
    assert "does not clearly beat random" in curves["useless"][1].of_own.note


def test_the_interval_of_a_share_covers_the_truth_when_the_plain_score_is_uncertain_too():
    random = np.random.default_rng(0)
    shares = [share_kept(random.normal(10, 1, 10), random.normal(20, 6, 10)) for _ in range(200)]
    assert 0.9 <= np.mean([share.low <= 0.5 <= share.high for share in shares]) <= 0.99
