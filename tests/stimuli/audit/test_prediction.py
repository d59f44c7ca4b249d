import asyncio
import re
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from rightreason.analysis.analyze import analyze
from rightreason.stimuli.agents.agent import load_agent
from rightreason.stimuli.games.edits.catalogue import find_edit
from rightreason.stimuli.play.outline import show_edit
from rightreason.stimuli.play.scoring import RepeatedEdit
from rightreason.stimuli.render.keys.leaks import telling_edits
from rightreason.stimuli.render.pipeline import render_study
from rightreason.stimuli.render.trials import edit_trials
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.templates import init_study
from support.players import played, scores_of
from support.servers import Server
from support.survey.client import Client, passing_labels


def small_study(folder, trials):
    init_study(folder, "prediction")
    text = (folder / "study.toml").read_text(encoding="utf-8")
    text = re.sub(r"(?ms)^trials = \[$.*?^\]$|^\[words\].*?\n\n", "", text)
    text = re.sub(r'(?s)\[\[blocks\]\]\nname = "lesson".*?\n\n', "", text)
    text += f'[words]\nedit_{trials[0][1]} = "The marks flicker at random."\n'
    for agent, edit in trials:
        text += f'\n[[trials]]\nid = "{agent}"\nagent = "{agent}"\nedits = ["{edit}"]\n'
    text = text.replace("seconds = 5", "seconds = 1").replace("perturbation", "jacobian")
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return folder


def test_predictions_in_atari_are_keyed_by_what_the_agents_did_and_run_to_the_analysis(tmp_path):
    agents = ["breakout-overfit-1", "breakout-control-1"]
    folder = small_study(tmp_path / "study", [(agent, "scramble-cue") for agent in agents])
    manifest = render_study(folder).manifest
    overfit, control = (manifest.trials[agent] for agent in agents)
    assert (overfit.key, control.key) == ("fails", "copes")
    assert overfit.outcome.measured["survived"] <= 1 and control.outcome.measured["survived"] >= 11
    shown = [name for trial in (overfit, control) for name in trial.stimuli[0].clips.values()]
    assert [manifest.clips[name].seconds for name in shown] == [4] * 6

    with Server(folder) as server:
        yes = load_study(folder).question("outcome").options[0].label
        optimist = Client(server.url, choose={*passing_labels(load_study(folder)), yes, "Disagree"})
        asyncio.run(optimist.finish())
    assert any(b"flicker at random" in frame for frame in optimist.heard)
    assert analyze(folder).tables["accuracy"].dropna(subset="accuracy").accuracy.tolist() == [0.5]


def test_a_study_without_clear_outcomes_is_refused_with_the_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(edit_trials, "MOST_ROUNDS", 1)
    trials = [(f"breakout-{role}-1", "close-tunnel") for role in ("overfit", "control")]
    with pytest.raises(UserError, match="close-tunnel: 1 refused: The wall has no tunnel"):
        render_study(small_study(tmp_path / "study", trials))


def test_half_of_the_trials_have_each_key_and_so_has_each_edit():
    def pool(*cases):
        return [
            SimpleNamespace(
                edit=SimpleNamespace(name=e),
                key=SimpleNamespace(key=key, outcome=SimpleNamespace(edit=e)),
            )
            for e, key in cases
        ]

    frail = pool(("wall", "copes"), ("cue", "fails"), ("cue", "fails"), ("ball", "copes"))
    sound = pool(("wall", "copes"), ("cue", "copes"), ("wall", "copes"), ("ball", "fails"))
    chosen = edit_trials.balanced([frail, sound], [2, 2])
    assert Counter((trial.edit.name, trial.key.key) for some in chosen for trial in some) == {
        (edit, key): 1 for edit in ("cue", "ball") for key in ("copes", "fails")
    }
    assert edit_trials.balanced([frail[:1], sound[:3]], [1, 3]) is None
    telling = dict(enumerate(trial.key for trial in frail[:3]))
    assert "in 3 of 3 trials" in next(telling_edits(telling)).message


def test_the_still_outlines_the_edit_and_shows_no_play():
    agent = load_agent("breakout-control-1")
    episode = played(agent, 30, until=lambda ram: ram[101] > 100)
    before, *_, after, last = show_edit(episode, find_edit("move-ball", agent.card), 0, 8)
    assert np.array_equal(after, last)
    rows = np.flatnonzero((after == 255).all(axis=2).any(axis=1))
    assert not (before == 255).any() and len(rows) == 12


def test_an_edit_is_repeated_through_a_measured_game():
    agent = load_agent("breakout-overfit-1")
    made = []

    def score(edit):
        return scores_of(agent, [0], 200, RepeatedEdit(find_edit(edit, agent.card)))

    assert score("scramble-cue") < score("set-score") == score(made.append)
    assert len(made) > 3
