"""The battery: its changes, its rule on known numbers, and what the report says of it."""

from contextlib import suppress

import numpy as np
import pytest
import torch

from rightreason import (
    Agent,
    analyze,
    check_study,
    load_agent,
    load_manifest,
    load_study,
    render_study,
    simulate,
)
from rightreason.stimuli.play.battery import Harmless, harmless_changes
from rightreason.stimuli.play.episode import Episode
from rightreason.stimuli.render.keys.battery_key import compare_battery, further_games
from rightreason.study.errors import UserError
from rightreason.study.manifest import save_manifest
from rightreason.study.spec.stimuli import Measure, Pair
from support.rendering import quick_study
from support.studies import edit_study, replication_study

PAIR, BATTERY = Pair(name="pair", agents=("a", "b")), Measure(kind="battery")
WOBBLE = np.array([0.1, -0.1, 0.2, -0.2, 0.05, -0.05])


def games(turn=0, **kept):
    """Scores of an agent whose gain is 10."""
    changed = {name: 10 * share + np.roll(WOBBLE, turn) for name, share in kept.items()}
    return {"intact": np.full(6, 10.0), **changed, "random": np.zeros(6)}


def test_the_broken_cue_decides_and_every_change_is_recorded():
    found = compare_battery(
        PAIR, BATTERY, [games(broken=0, noise=0.8), games(1, broken=1, noise=0.8)]
    )
    assert found.robust == "b" and found.summary.endswith("b 100% (hints scrambled)")
    kept = {line.change: [each.kept for each in line.agents] for line in found.battery}
    assert kept == {"hints scrambled": [0, 1], "noise": [0.8, 0.8]}


@pytest.mark.parametrize(
    ("other", "robust", "message"),
    [
        (0.5, 0.69, "b keeps 69% of its gain under 'noise', and needs 70%"),
        (1, 0.8, "b keeps 80% of its gain under 'noise', measurably less than a's 100%"),
    ],
)
def test_a_key_falls_with_one_harmless_change(other, robust, message):
    scores = [games(broken=0, noise=other), games(1, broken=1, noise=robust)]
    with pytest.raises(UserError, match=message):
        compare_battery(PAIR, BATTERY, scores)


def test_without_a_cue_the_widest_gap_decides():
    found = compare_battery(PAIR, BATTERY, [games(noise=1, moved=1), games(1, noise=1, moved=0.2)])
    assert (found.robust, found.battery[0].change) == ("a", "moved")


def test_a_null_pair_must_be_alike_under_every_change():
    null = PAIR.model_copy(update={"null": True})
    assert not compare_battery(null, BATTERY, [games(broken=1), games(1, broken=1)]).robust
    with pytest.raises(UserError, match="declared null, but under 'noise'"):
        compare_battery(null, BATTERY, [games(broken=1, noise=1), games(1, broken=1, noise=0.3)])


def test_ten_changes_seldom_make_an_equal_agent_look_worse():
    random, refused = np.random.default_rng(0), 0
    for _ in range(150):
        scores = [
            {name: random.normal(10, 1, 8) for name in ["intact", *"0123456789"]}
            | {"broken": random.normal(broken, 1, 8), "random": np.zeros(8)}
            for broken in (0, 10)
        ]
        try:
            compare_battery(PAIR, BATTERY, scores)
        except UserError:
            refused += 1
    assert refused <= 9


def as_needed(whole, pair=PAIR):
    """The games of `whole` that a battery plays, and its measure."""
    measure = Measure(kind="battery", episodes=len(whole[0]["intact"]))
    first = ("intact", "broken", "random")
    played = [{c: s if c in first else s[:0] for c, s in each.items()} for each in whole]
    while further := list(further_games(pair, measure, played)):
        for at, change, seeds in further:
            played[at][change] = np.append(played[at][change], whole[at][change][seeds])
    return measure, played


def eight_games(**kept):
    wobble = np.resize(WOBBLE[:4], 8)
    changed = {name: 10 * share + wobble for name, share in kept.items()}
    return {"intact": np.full(8, 10.0), **changed, "random": np.zeros(8)}


def test_only_a_change_that_costs_something_is_played_in_full_and_by_both():
    whole = [eight_games(broken=0, light=1, noise=0.8), eight_games(broken=1, light=1, noise=0.8)]
    found = compare_battery(PAIR, *as_needed(whole))
    assert [[(a.agent, len(a.disturbed), a.kept) for a in x.agents] for x in found.battery] == [
        [("a", 8, 0), ("b", 8, 1)],
        [("b", 4, 1)],
        [("a", 8, 0.8), ("b", 8, 0.8)],
    ]
    whole[0] = eight_games(broken=0, light=1, noise=1) | {"noise": np.full(8, 10.0)}
    with pytest.raises(UserError, match="measurably less than a's 100%"):
        compare_battery(PAIR, *as_needed(whole))


def test_a_null_pair_plays_on_only_where_its_agents_seem_to_differ():
    null = PAIR.model_copy(update={"null": True})
    whole = [eight_games(broken=1, light=1, noise=1), eight_games(broken=1, light=0.9, noise=0.5)]
    measure, played = as_needed(whole, null)
    assert [(len(each["light"]), len(each["noise"])) for each in played] == [(4, 8), (4, 8)]
    with pytest.raises(UserError, match="declared null, but under 'noise'"):
        compare_battery(null, measure, played)


def test_one_agent_twice_needs_no_harmless_change():
    twice = Pair(name="pair", agents=("a", "a"), null=True)
    found = compare_battery(twice, *as_needed([eight_games(broken=1, noise=1)] * 2, twice))
    assert [line.change for line in found.battery] == ["hints scrambled"] and not found.robust


@pytest.mark.parametrize(
    ("share", "spread"), [(0.6, 1.5), (0.7, 1.5), (0.85, 0.4), (0.9, 1.5), (0.7, "won or lost")]
)
def test_stopping_seldom_passes_what_all_games_refuse_and_its_intervals_hold(share, spread):
    random, runs, passed_wrongly, missed = np.random.default_rng(0), 250, 0, 0

    def scores(kept):
        if spread == "won or lost":
            return 10.0 * (random.random(8) < kept)
        return random.normal(10 * kept, spread, 8)

    for _ in range(runs):
        whole = [
            {"intact": scores(1), "broken": scores(b), "noise": scores(n), "random": scores(0)}
            for b, n in ((0, 1), (1, share))
        ]
        measure, played = as_needed(whole)
        with suppress(UserError):
            (*_, line) = compare_battery(PAIR, measure, played).battery[1].agents
            missed += not line.low <= share <= line.high
            passed_wrongly += 1
            compare_battery(PAIR, measure.model_copy(update={"all_games": True}), whole)
            passed_wrongly -= 1
    assert passed_wrongly <= 0.05 * runs and missed <= 0.05 * runs


@pytest.mark.parametrize("name", ["pong-expert", "minigrid-place-control-1"])
def test_each_change_alters_the_picture_a_little_and_repeats(name):
    agent = load_agent(name)

    def seen(episode):
        return [episode.step(1).observation for _ in range(20 if name == "pong-expert" else 2)][-1]

    usual = seen(Episode(agent, 0))
    assert len(harmless_changes(agent)) == (10 if name == "pong-expert" else 8)
    for change in harmless_changes(agent):
        first, again = (seen(Harmless(change).start(agent, 0)) for _ in range(2))
        assert torch.equal(first, again)
        assert 0 < (first - usual).abs().mean() < 0.3 * usual.max(), change


def test_a_hidden_opponent_leaves_an_even_court():
    episode = Harmless("opponent hidden").start(load_agent("pong-expert"), 0)
    *_, step = episode.play(30)
    assert (
        len(step.observation[0, :79, 8:10].unique()) == 1 < len(np.unique(step.screen[40:190, 17]))
    )


def test_an_agent_without_pictures_has_no_changes_to_them():
    agent = Agent.from_gymnasium("CartPole-v1", lambda state: state[:, :2], outputs="logits")
    assert harmless_changes(agent) == {}


FETCHERS = {
    '["breakout-overfit-1", "breakout-control-1"]': (
        '["minigrid-marker-overfit-1", "minigrid-marker-control-1"]'
    ),
    'kind = "cue"': 'kind = "battery"\nchanges = { broken = true }',
    "episodes = 4": "episodes = 10",
}


@pytest.fixture
def fetchers(tmp_path, monkeypatch):
    """A battery of one change that changes nothing, which no other test's cache may hold."""
    monkeypatch.setenv("RIGHTREASON_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("rightreason.stimuli.play.battery.CHANGES", {"noise": lambda x, _: x})
    return quick_study(tmp_path / "study", replace=FETCHERS)


def test_the_report_shows_the_battery_and_render_gives_no_warning(fetchers, tmp_path):
    assert render_study(fetchers).warnings == []
    (measured,) = load_manifest(fetchers).measurements.values()
    assert [line.change for line in measured.battery] == ["broken = True", "noise"]
    simulate(fetchers, 6)
    results = analyze(fetchers, tmp_path / "report", simulated=True)
    robust = results.tables["battery"].query("robust")
    assert (robust["kept"].tolist(), robust["games"].tolist()) == ([1, 1], [10, 5])
    assert "; noise, 100.0%. " in results.summary["methods"]
    assert "half of the games" in results.summary["methods"]
    assert "Robust agent" in (tmp_path / "report/report.html").read_text(encoding="utf-8")


def test_a_battery_that_was_rendered_with_all_games_keeps_its_version(fetchers):
    usual = load_study(fetchers).stimulus_version
    edit_study(fetchers, {"episodes = 10": "episodes = 10\nall_games = true"})
    stored = render_study(fetchers).manifest.model_copy(update={"stimulus_version": usual})
    assert [len(a.disturbed) for a in stored.measurements["breakout-1"].battery[1].agents] == [
        10,
        10,
    ]
    save_manifest(fetchers, stored)
    edit_study(fetchers, {"all_games = true": ""})
    assert render_study(fetchers).manifest.version == stored.version


def test_a_new_study_must_choose_its_measure_and_a_rendered_one_stays(tmp_path):
    folder = replication_study(tmp_path, replace={'kind = "cue"': ""})
    assert check_study(folder).problems == []
    version = load_study(folder).version
    (folder / "clips/manifest.json").unlink()
    with pytest.raises(UserError, match=r'measure\.kind: is missing.*kind = "battery"'):
        render_study(folder)
    edit_study(folder, {"[measure]": '[measure]\nkind = "cue"'})
    assert check_study(folder).problems == [] and load_study(folder).version == version
