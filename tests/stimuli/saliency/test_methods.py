import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from captum.attr import IntegratedGradients, LayerGradCam, Saliency
from scipy.special import rel_entr, softmax
from torch import nn

from rightreason.stimuli.agents.agent import Agent
from rightreason.stimuli.agents.policy import Output
from rightreason.stimuli.explanations.saliency.catalogue import (
    METHODS,
    Entry,
    expand_methods,
    find_method,
)
from rightreason.stimuli.explanations.saliency.probe import Probe
from rightreason.stimuli.explanations.saliency.sweep import sweep
from rightreason.stimuli.games.placement import on_screen, share
from rightreason.stimuli.games.preprocessing import FOUR_FRAMES, Preprocessing
from rightreason.study.errors import UserError
from support.saliency import (
    ACTOR_SPOT,
    CRITIC_SPOT,
    DECOY_SPOT,
    assert_close,
    noisy_step,
    screen_with,
    square,
    step_on,
    untrained,
    watcher,
)

SPOTS = {"actor": ACTOR_SPOT, "critic": CRITIC_SPOT}
SCREEN = screen_with(ACTOR_SPOT, CRITIC_SPOT, DECOY_SPOT)
views = pytest.mark.parametrize("view", [Preprocessing(), FOUR_FRAMES], ids=["one", "four"])


def peak(scores, view):
    """The middle of the brightest pixels."""
    placed = on_screen(scores, view)
    return np.argwhere(placed > 0.9 * placed.max()).mean(axis=0) + 0.5


@views
@pytest.mark.parametrize(
    "name",
    [
        name
        for name, entry in METHODS.items()
        if not entry.baseline and name not in ("grad-cam", "lrp")
    ],
)
def test_a_method_finds_the_square_that_each_head_reads(name, view):
    agent = watcher(view)
    scores = find_method(name)(agent, step_on(agent, SCREEN))
    assert tuple(scores) == METHODS[name].heads
    for head, found in scores.items():
        assert np.abs(peak(found, view) - SPOTS[head]).max() <= 6
        placed = on_screen(found, view)
        assert placed[DECOY_SPOT] < 0.15 * placed.max()


class Contrast(nn.Module):
    """Its first logit counts what is brighter than grey, and its value what is darker."""

    def __init__(self, stack):
        super().__init__()
        self.conv, self.relu = nn.Conv2d(stack, 2, 2, stride=2), nn.ReLU(inplace=True)
        self.conv.weight.data.zero_()[:, -1] = torch.tensor([0.25, -0.25])[:, None, None]
        self.conv.bias.data = torch.tensor([-0.6, 0.4])

    def initial_memory(self, batch):
        return torch.zeros(batch, 0)

    def forward(self, observation, memory):
        bright, dark = self.relu(self.conv(observation)).sum((2, 3)).T
        return Output(bright[:, None] * torch.eye(4)[0], dark, memory)


@views
def test_grad_cam_finds_the_feature_that_each_head_reads(view):
    agent = Agent.from_policy(Contrast(view.stack), "breakout", view)
    screen = np.maximum(screen_with(ACTOR_SPOT), 128)
    screen[square(CRITIC_SPOT)] = 0
    for head, found in find_method("grad-cam")(agent, step_on(agent, screen)).items():
        assert np.abs(peak(found, view) - SPOTS[head]).max() <= 3


@pytest.mark.parametrize("architecture", ["lstm", "four-frame"])
def test_gradient_methods_equal_captum(architecture):
    agent = untrained(architecture)
    step = noisy_step(agent)
    probe = Probe.of(agent, step)
    frame, last = probe.frame[None].clone().requires_grad_(), agent.policy.convs[-1]
    jacobian, integrated, cam = (
        find_method(name)(agent, step) for name in ("jacobian", "integrated-gradients", "grad-cam")
    )
    # Grad-CAM reads the last layer after its activation, which for Captum is the head's input.
    tap = nn.Identity()

    def tapped(frames):
        observation = torch.cat([step.observation[None, :-1], frames[:, None]], dim=1)
        side = 5 if architecture == "lstm" else 7
        layer = agent.policy.features(observation).view(1, last.out_channels, side, side)
        logits, value, _ = agent.policy.head(tap(layer).flatten(1), step.memory[None])
        return torch.cat([logits, value[:, None]], dim=1)

    logits = probe.unchanged()[:-1]
    for head, target in {"actor": int(logits.argmax()), "critic": len(logits)}.items():
        assert_close(jacobian[head], Saliency(probe).attribute(frame, target)[0].square())
        theirs = IntegratedGradients(probe).attribute(frame, target=target, n_steps=32)
        assert_close(integrated[head], theirs[0].abs().detach(), of_peak=1e-2)
        coarse = LayerGradCam(tapped, tap).attribute(frame, target, relu_attributions=True)
        # The four-frame network's cells are centred between pixels, and the paper's on them.
        if architecture == "lstm":
            np.testing.assert_allclose(cam[head][::16, ::16], coarse[0, 0].detach(), atol=1e-6)
        else:
            centres = cam[head][17:66:8, 17:66:8] + cam[head][18:67:8, 18:67:8]
            assert np.abs(centres / 2 - coarse[0, 0].detach().numpy()).max() <= coarse.max() / 7


def test_sarfa_follows_its_formula():
    agent = untrained("gru")
    step = noisy_step(agent)
    probe = Probe.of(agent, step)
    logits = probe.unchanged()[:-1].double().numpy()
    expected, chosen = [], logits.argmax()
    for change in sweep(probe).flatten(0, 1)[:, :-1].numpy():
        fall = softmax(logits)[chosen] - softmax(logits + change)[chosen]
        others = (softmax(np.delete(each, chosen)) for each in (logits, logits + change))
        k = 1 / (1 + rel_entr(*others).sum())
        expected.append(2 * k * fall / (k + fall) if fall > 0 else 0)
    assert_close(find_method("sarfa")(agent, step)["actor"].ravel(), expected)


def test_an_object_scores_the_whole_change_that_its_loss_makes():
    agent = watcher(Preprocessing())
    step = step_on(agent, SCREEN)
    scores = find_method("object")(agent, step)["actor"]
    logit = float(Probe.of(agent, step).unchanged()[0])
    np.testing.assert_allclose(scores[square(ACTOR_SPOT, 5)], logit, rtol=1e-5)
    assert np.count_nonzero(scores) == 100


def test_baselines_mark_the_frame_whatever_the_agent():
    view = Preprocessing()
    agent = watcher(view)
    before = step_on(agent, screen_with(ACTOR_SPOT)).observation
    step = replace(step_on(agent, screen_with(ACTOR_SPOT, DECOY_SPOT)), previous=before)
    decoy = np.zeros((210, 160), dtype=bool)
    decoy[square(DECOY_SPOT, 8)] = True
    for name, expected in (("edges", 0.5), ("motion", 1.0)):
        scores = find_method(name)(agent, step)["actor"]
        assert share([scores], decoy, view) == pytest.approx(expected)
        assert np.array_equal(scores, find_method(name)(untrained("lstm"), step)["actor"])


@pytest.mark.parametrize("name", METHODS)
def test_every_method_travels_to_a_worker_and_repeats_itself(name):
    agent = untrained("lstm")
    step, method = step_on(agent, SCREEN), find_method(name)
    with torch.no_grad():
        again = pickle.loads(pickle.dumps(method))(agent, step)
    for head, scores in method(agent, step).items():
        assert scores.dtype == np.float32
        assert scores.min() >= 0
        assert np.array_equal(scores, again[head])


def test_a_policy_without_gradients_or_convolutions_is_told_so():
    class Opaque:
        def initial_memory(self, batch):
            return torch.zeros(batch, 0)

        def __call__(self, observation, memory):
            pixels = observation.detach()[:, -1, 20, 59:63]
            return Output(pixels, pixels[:, 0], memory)

    agent = Agent.from_policy(Opaque(), "breakout", Preprocessing())
    step = step_on(agent, SCREEN)
    assert find_method("perturbation")(agent, step)["actor"].argmax() == 4 * 16 + 12
    for name in ("jacobian", "integrated-gradients", "grad-cam"):
        with pytest.raises(UserError, match="method"):
            find_method(name)(agent, step)


def test_a_new_method_takes_one_file_and_one_line(tmp_path, monkeypatch):
    (tmp_path / "brightness_method.py").write_text(
        "def brightness(agent, step):\n    return {'actor': step.observation[-1].numpy()}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(METHODS, "brightness", Entry("brightness_method:brightness", ("actor",)))
    agent = watcher(Preprocessing())
    assert find_method("brightness")(agent, step_on(agent, SCREEN))["actor"].max() == 1
    assert "brightness" in expand_methods(["all"])


def test_names_are_read_as_people_type_them():
    assert find_method(" Grad_CAM") is find_method("grad-cam")
    assert expand_methods(["rise, sarfa", "a,b.py:f"]) == ["rise", "sarfa", "a,b.py:f"]
    with pytest.raises(UserError, match="Did you mean 'perturbation'"):
        find_method("pertubation")
