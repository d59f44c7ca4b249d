"""What `power`, `freeze` and `simulate` assume, and that they assume the same."""

import re
from random import Random
from statistics import mean

import numpy as np
import pytest

from rightreason.analysis.dataset import load_dataset
from rightreason.analysis.outcomes import observations
from rightreason.analysis.planning.assumptions import Given
from rightreason.analysis.planning.design import design_of
from rightreason.analysis.planning.freeze import freeze
from rightreason.analysis.planning.model import answers
from rightreason.analysis.planning.pilot import population_of
from rightreason.analysis.planning.planner import Planner
from rightreason.analysis.planning.population import Population, among_choices
from rightreason.analysis.planning.power import planned_power, power
from rightreason.analysis.results.scoring import reliability
from rightreason.app.cli import analyse
from rightreason.app.field.simulation import simulate
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest
from rightreason.study.plan.itinerary import Itinerary
from rightreason.study.plan.made_up import made_up_answers
from support.answers import side_of
from support.designs import designs_study, planned, write_designs
from support.studies import edit_study, template_study

FORCED = {'options = [{ value = "same"': '# [{ value = "same"', "null = true": 'key = "one"'}
WRONG = {"margin = 0.10": 'undecided = "wrong"'}


def primary(**keys):
    return planned("c", primary=True, **keys)


def registered(folder):
    freeze(folder)
    (folder / "preregistration.json").unlink()
    return (folder / "preregistration.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("changes", "outcome", "baseline"),
    [
        ({}, "accuracy", 0.5),
        (FORCED, "accuracy", 0.5),
        (FORCED | WRONG, "accuracy", 0.5),
        (WRONG, "accuracy", 0.355),
        (WRONG, "accuracy_when_chosen", 0.5),
    ],
)
def test_only_undecided_answers_that_count_as_wrong_put_the_baseline_below_chance(
    tmp_path, changes, outcome, baseline
):
    edit_study(write_designs(tmp_path, primary(outcome=outcome)), changes)
    assert planned_power(load_study(tmp_path))["baseline"] == pytest.approx(baseline)


@pytest.mark.parametrize(("template", "chance"), [("reward-bars", 1 / 2), ("next-action", 1 / 4)])
def test_the_baseline_follows_the_number_of_options(tmp_path, template, chance):
    study = load_study(template_study(tmp_path, template))
    _, test = next(Planner(study, Given(), None, runs=10, seed=0).all_tests())
    assert test.assumed.accuracy_b == pytest.approx(chance)


def test_power_scores_undecided_answers_at_chance_and_keeps_the_means(tmp_path):
    study = load_study(write_designs(tmp_path, primary()))
    design = design_of(study, study.analysis.primary)
    rows, rng = design.rows(10), np.random.default_rng(0)
    population = Population(0.8, 0.5, undecided=0.16)
    y = np.hstack(list(answers(rows, population, 2000, rng, design.test(rows).term)))
    first = (rows["level"] == rows["level"].cat.categories[0]).to_numpy()
    assert [y[first].mean(), y[~first].mean()] == pytest.approx([0.8, 0.5], abs=0.01)
    assert (y[~first] == 0.5).mean() == pytest.approx(0.16, abs=0.01)


@pytest.mark.parametrize("accuracy", [0, 0.5, 0.73, 0.97, 1])
def test_made_up_answers_have_the_accuracy_that_analyze_would_find(answered_designs, accuracy):
    study, manifest = load_study(answered_designs), load_manifest(answered_designs)
    page = next(each for each in Itinerary(study, manifest, "plain-long", 0) if each.key == "good")
    marks, random = {side_of(page, "good"): 1, side_of(page, "bad"): 0}, Random(0)
    chosen, undecided = among_choices(accuracy, 0.5, 0.16)
    given = (made_up_answers(page, chosen, random, undecided)["better"] for _ in range(4000))
    assert mean(marks.get(each, 0.5) for each in given) == pytest.approx(accuracy, abs=0.02)


def test_a_small_pilot_cannot_talk_the_spreads_down(tmp_path):
    for seed in range(3):
        folder = designs_study(tmp_path / f"{seed}", primary(), people=0)
        simulate(folder, 28, seed=seed, effect=0.226)
        pilot = load_dataset(folder, simulated=True)
        contrast = pilot.study.analysis.primary
        found = population_of(pilot, design_of(pilot.study, contrast))
        assert found.trial_sd >= 0.55 and found.pair_sd >= 0.33 and found.person_sd > 0.5
        assert found.undecided == (observations(pilot, contrast)["y"] == 0.5).mean()


def test_a_pilot_that_rules_the_default_out_lowers_it(tmp_path):
    # The scripted people are all equally skilled, and each judges 14 keyed trials.
    folder = designs_study(
        tmp_path, primary(block=None, factor="view", levels='["marked", "plain"]')
    )
    pilot = load_dataset(folder)
    assert (
        0
        < population_of(pilot, design_of(pilot.study, pilot.study.analysis.primary)).person_sd
        < 0.56
    )


def test_freeze_registers_what_power_last_assumed(designs):
    power(designs, effect=0.12, baseline=0.6, person_sd=0.4, runs=10)
    document = registered(designs)
    assert "a gain from 60.0% to 72.0%" in document and "--person-sd 0.4" in document
    assert "rightreason's default" not in document

    write_designs(designs, primary(effect=0.2))
    assert "a gain from 60.0% to 80.0%" in registered(designs)
    power(designs, effect=0.12, pilot=designs, runs=10)
    with pytest.raises(UserError, match=r"Set effect = 0\.12"):
        freeze(designs)
    write_designs(designs, primary(effect=0.12))
    assert "the variation of a pilot" in registered(designs)
    write_designs(designs, primary(outcome="seconds"))
    with pytest.raises(UserError, match="another kind of primary contrast"):
        freeze(designs)


def test_offering_cant_tell_buys_no_power(tmp_path):
    offered = write_designs(tmp_path / "offered", primary())
    edit_study(offered, {"null = true": 'key = "one"'})
    edit_study(forced := write_designs(tmp_path / "forced", primary()), FORCED)
    powers = [planned_power(load_study(each))["power"] for each in (offered, forced)]
    assert powers[0] == powers[1]


def test_freeze_prints_the_power_that_it_registers(tmp_path, capsys):
    analyse.freeze(designs_study(tmp_path, primary(effect=0.02), people=0))
    printed = " ".join(capsys.readouterr().out.split())
    (power,) = re.findall(r"give \d+% power", printed)
    assert power in (tmp_path / "preregistration.md").read_text("utf-8")
    assert "below the usual 80%" in printed


def test_a_simulated_scale_is_about_as_reliable_as_a_real_one(tmp_path):
    scale = '[[scales]]\nname = "liking"\nquestion = "opinions"\nreverse = ["-déroutant"]\n'
    simulate(designs_study(tmp_path, scale, people=0), 80, seed=1)
    # Three items that correlate at 0.5 have an α of 0.75, and whole points lower it a little.
    (alpha,) = reliability(load_dataset(tmp_path, simulated=True))["estimate"]
    assert alpha == pytest.approx(0.72, abs=0.12)
