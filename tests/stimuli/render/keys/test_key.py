"""The statistics behind the answer key and the giveaway check, on numbers with known answers."""

import numpy as np
import pytest
from scipy import stats

from rightreason.stimuli.render.keys.giveaways import giveaways
from rightreason.stimuli.render.keys.measuring import compare
from rightreason.study.errors import UserError
from rightreason.study.manifest import Clip, Rendered, TrialKey
from rightreason.study.manifest.provenance import Play
from rightreason.study.spec.stimuli import Measure, Pair

PAIR = Pair(name="pair", agents=("a", "b"))


def test_with_a_constant_gain_the_interval_is_a_paired_t_interval():
    intact, random = np.full(5, 12.0), np.full(5, 2.0)
    a, b = np.array([3.0, 1, 4, 2, 5]), np.array([11.0, 12, 9, 13, 10])
    measured = compare(PAIR, Measure(), [[intact, a, random], [intact, b, random]])
    assert [agent.kept for agent in measured.agents] == [0.1, 0.9]
    expected = stats.ttest_rel(a / 10, b / 10).confidence_interval()
    assert (measured.low, measured.high) == pytest.approx(expected, abs=1e-4)
    assert measured.robust == "b"


def test_equal_agents_are_rarely_told_apart():
    random, told_apart = np.random.default_rng(0), 0
    for _ in range(1000):
        scores = [[random.poisson(mean, 8).astype(float) for mean in (14, 8, 1.5)] for _ in "ab"]
        measured = compare(PAIR, Measure(), scores)
        told_apart += not measured.low <= 0 <= measured.high
    assert 25 <= told_apart <= 70


def test_an_agent_no_better_than_chance_has_no_share_to_keep():
    scores = [np.array([1.0, 3, 2]), np.array([1.0, 1, 1]), np.array([2.0, 1, 2])]
    with pytest.raises(UserError, match="a does not measurably beat random play"):
        compare(PAIR, Measure(), [scores, scores])


def test_a_feature_that_predicts_the_key_is_reported():
    def clip(agreement):
        play = Play(score_start=0, score_end=4, lives_start=5, lives_end=5, cue_agreement=agreement)
        return Clip(sha256="", width=1, height=1, play=play)

    stimuli = [Rendered(role=role, clips={"plain": role}) for role in ("overfit", "control")]
    trials = {str(n): TrialKey(key="control", stimuli=stimuli) for n in range(10)}
    measured = giveaways(trials, {"overfit": clip(1), "control": clip(0.7)}, lambda name: 1)
    p = round(stats.binomtest(0, 10).pvalue, 6)
    assert measured["cue agreement"] == {
        "trials": 10,
        "right": 0.7,
        "wrong": 1,
        "higher": 0,
        "p": p,
    }
    assert measured["score"]["higher"] == 0.5
