from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.stats import spearmanr
from torch import nn

from rightreason.stimuli.agents.agent import load_agent
from rightreason.stimuli.agents.importing import import_agent
from rightreason.stimuli.agents.networks import ARCHITECTURES, ConvNetwork, RecurrentNetwork
from rightreason.stimuli.agents.networks.changed_cells import has_windows
from rightreason.stimuli.agents.policy import Output
from rightreason.stimuli.explanations.saliency.catalogue import find_method
from rightreason.stimuli.explanations.saliency.memory import memory_saliency
from rightreason.stimuli.explanations.saliency.methods.perturbation import perturbation
from rightreason.stimuli.explanations.saliency.probe import Probe, half_squares, on_device
from rightreason.stimuli.explanations.saliency.sweep import batched_sweep
from rightreason.stimuli.explanations.saliency.windowed import windowed_sweep
from rightreason.stimuli.games.layout import grey_layout
from rightreason.stimuli.play.episode import Episode
from rightreason.study.errors import UserError
from support.saliency import assert_close, noisy_step, step_on, untrained


@pytest.fixture(scope="module", params=["breakout", "pong"])
def published(request, reference, tmp_path_factory):
    """A published agent, and six decisions with the scores that the paper's code gives them."""
    game, folder = request.param, tmp_path_factory.mktemp("agent") / "imported"
    import_agent(reference / "baby-a3c" / f"{game}.80.tar", game, folder)
    agent, arrays = load_agent(folder), dict(np.load(reference / "saliency" / f"{game}.npz"))
    steps = [
        replace(step_on(agent, frame), observation=torch.tensor(seen), memory=torch.tensor(memory))
        for frame, seen, memory in zip(
            arrays["frame"], arrays["observation"], arrays["memory"], strict=True
        )
    ]
    return agent, steps, arrays


def test_both_paths_equal_the_papers_code(published):
    agent, steps, expected = published
    for index, step in enumerate(steps):
        general = half_squares(batched_sweep(Probe.of(agent, step)))
        for head, scores in perturbation(agent, step).items():
            assert_close(scores, expected[head][index])
            assert_close(general[head].view(16, 16), expected[head][index])


def test_a_draft_differs_but_ranks_the_sites_alike(published):
    agent, steps, expected = published
    drafts = [find_method("perturbation", draft=True)(agent, step) for step in steps]
    for head in ("actor", "critic"):
        pairs = [(draft[head], exact) for draft, exact in zip(drafts, expected[head], strict=True)]
        assert np.mean([spearmanr(*pair, axis=None).statistic for pair in pairs]) >= 0.98
        assert any(np.abs(draft - exact).max() > 1e-4 * exact.max() for draft, exact in pairs)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_windows_equal_the_general_path(architecture):
    agent = untrained(architecture)
    probe = Probe.of(agent, noisy_step(agent))
    assert has_windows(agent.policy)
    general = half_squares(batched_sweep(probe))
    for head, scores in half_squares(windowed_sweep(agent.policy, probe)).items():
        assert_close(scores, general[head])


@pytest.mark.parametrize("name", ["pong-expert", "breakout-augmented-1-control"])
def test_cells_kept_from_the_last_decision_give_the_same_answers(name):
    agent = load_agent(name)
    probes = [Probe.of(agent, step) for step in Episode(agent, 0).play(28)][-8:]
    in_turn = [windowed_sweep(agent.policy, probe) for probe in probes]
    assert_close(in_turn[-1], batched_sweep(probes[-1]))


class AnyStack(ConvNetwork):
    def __init__(self, convs, activation, observation):
        super().__init__(convs, activation, observation.shape[-1])
        self.read = nn.Linear(self.features(observation[None]).shape[1], 3)

    def head(self, features, memory):
        answer = self.read(features)
        return Output(answer[:, :2], answer[:, 2], memory)


def pairs_of(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@settings(max_examples=30)
@given(
    layers=st.lists(
        st.tuples(pairs_of(1, 5), pairs_of(1, 3), pairs_of(0, 2)), min_size=1, max_size=3
    ),
    size=st.integers(46, 64),
    stack=st.integers(1, 3),
    activation=st.sampled_from([nn.ELU, nn.ReLU]),
)
def test_windows_follow_from_any_layers(layers, size, stack, activation):
    torch.manual_seed(0)
    convs = [nn.Conv2d(6 if i else stack, 6, *layer) for i, layer in enumerate(layers)]
    observation = torch.rand(stack, size, size)
    network = AnyStack(convs, activation(), observation)
    for conv in convs:
        conv.weight.data *= 3
    probe = Probe(network, observation, torch.zeros(0), grey_layout(observation.shape[1:]))
    general = batched_sweep(probe)
    assume(general.abs().max() > 1e-2)
    assert_close(windowed_sweep(network, probe), general)


def test_a_changed_network_takes_the_general_path():
    class Mirrored(RecurrentNetwork):
        def features(self, observation):
            return super().features(observation.flip(-1))

    hooked, dilated = untrained("lstm").policy, untrained("lstm").policy
    hooked.convs[1].register_forward_hook(lambda _module, _input, output: output * 2)
    dilated.convs[0].dilation = (2, 2)
    assert not any(map(has_windows, (Mirrored(4, nn.LSTMCell), hooked, dilated)))


def test_only_the_newest_of_four_frames_is_blurred():
    agent = untrained("four-frame")
    step = noisy_step(agent)
    rows, columns = np.ogrid[-80:4, -5:79]
    mask = gaussian_filter((rows**2 + columns**2 <= 1).astype(float), 5)
    mask, frame = mask / mask.max(), step.observation[-1].numpy()
    blurred = step.observation.clone()
    blurred[-1] = torch.tensor(frame * (1 - mask) + gaussian_filter(frame, 3) * mask)
    logits = agent.policy(torch.stack([blurred, step.observation]), torch.zeros(2, 0)).logits
    scores = perturbation(agent, step)["actor"]
    assert scores.shape == (17, 17)
    assert scores[16, 1] == pytest.approx(float(logits.diff(dim=0).square().sum() / 2), rel=1e-2)


@pytest.mark.parametrize("architecture", ["lstm", "four-frame"])
def test_every_tensor_follows_the_network_to_its_device(architecture):
    # The meta device refuses to mix with the CPU, as CUDA does, but holds no numbers.
    agent = untrained(architecture)
    probe = Probe.of(on_device(agent, "meta"), noisy_step(agent))
    assert windowed_sweep(probe.policy, probe).is_meta
    assert batched_sweep(probe).is_meta
    assert agent.policy.centre.is_cpu


def test_memory_saliency_shrinks_the_cell_state_alone():
    agent = untrained("lstm")
    step = noisy_step(agent)
    hidden, cell = step.memory.chunk(2)
    memories = torch.stack([step.memory, torch.cat([hidden, 0.99 * cell])])
    logits = agent.policy(step.observation.repeat(2, 1, 1, 1), memories).logits
    expected = float(logits.diff(dim=0).square().sum() / 2)
    assert memory_saliency(agent, step) == pytest.approx(expected, rel=1e-2)
    stacked = untrained("four-frame")
    with pytest.raises(UserError, match="no memory"):
        memory_saliency(stacked, noisy_step(stacked))
