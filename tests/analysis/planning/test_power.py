import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from statsmodels.stats.power import TTestIndPower

from rightreason.analysis.dataset import load_dataset
from rightreason.analysis.inference.mixed import standard_deviations
from rightreason.analysis.inference.term import Term
from rightreason.analysis.outcomes import observations
from rightreason.analysis.planning.assumptions import Given
from rightreason.analysis.planning.design import design_of
from rightreason.analysis.planning.model import answers
from rightreason.analysis.planning.planner import Planner
from rightreason.analysis.planning.population import Population
from rightreason.analysis.planning.power import planned_power, power
from rightreason.analysis.planning.simulator import Simulator
from rightreason.analysis.selection import comparison
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from support.answers import take_part
from support.designs import ARMS, LENGTH, planned, write_designs
from support.studies import controlled_study, replication_study, template_study

TWO_ARMS = {
    'view = "saliency"': 'view = { a = "saliency", b = "plain" }',
    'factor = "block"\nlevels = ["saliency", "video"]': 'block = "saliency"\nlevels = ["a", "b"]',
    "[[pages]]": '[[arms]]\nname = "a"\n[[arms]]\nname = "b"\n[[pages]]',
}
ROTATED = {
    'view = "saliency"': 'rotate = ["saliency", "plain"]',
    'pair = "breakout-1"': 'pair = "breakout-1"\ncount = 6',
    'factor = "block"\nlevels = ["saliency", "video"]': (
        'factor = "view"\nblock = "saliency"\nlevels = ["saliency", "plain"]'
    ),
}


OPINION = {"outcome": "opinions", "row": "clear", "block": None}
EVERY_KIND = {
    "omnibus": {"levels": ARMS, "primary": True},
    "interaction": {"interaction": f"{{ levels = {LENGTH} }}", "effect": 0.4},
    "change": {"baseline": "first"},
    "adjusted": {"covariate": "first"},
    "moderated": {"moderator": "years", "effect": 0.2},
    "trend": {"trend": True, "levels": None, "effect": 0.04},
    "chance": {"levels": None, "arm": "marked-long", "effect": 0.3},
    "unsure": {"outcome": "unsure", "over": "trials", "alternative": "less"},
    "d′": {"outcome": "d_prime", "effect": 4},
    "time": {"outcome": "seconds"},
    "gap": {"outcome": "trust", "gap": '["good", "bad"]'},
    "rows": {**OPINION, "levels": ARMS},
    "same": {"equivalence": True, "margin": 0.25},
}


def unadjusted(study):
    return design_of(study, study.analysis.primary.model_copy(update={"covariate": None}))


def simulators(folder, runs=100, pilot=None, **given):
    return dict(Planner(load_study(folder), Given(**given), pilot, runs, seed=0).all_tests())


@pytest.mark.parametrize(
    ("gain", "changes", "phi", "exact"),
    [
        (0.226, TWO_ARMS, 0, (84, 110)),
        (0.226, None, 0, (85, 110)),
        (0.226, None, 0.4, (53, 68)),
        (0.15, TWO_ARMS, 0, (183, 242)),
        (0.15, None, 0, (184, 242)),
        (0.15, None, 0.4, (115, 148)),
    ],
)
def test_sizes_are_within_five_percent_of_the_exact_ones(tmp_path, gain, changes, phi, exact):
    study = load_study(replication_study(tmp_path, replace=changes))
    contrast, population = study.analysis.primary, Population(0.355 + gain, 0.355, correlation=phi)
    test = Simulator(design_of(study, contrast), population, 0.05, runs=1000, seed=0)
    assert [test.needed(goal).per_arm for goal in (0.8, 0.9)] == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize(
    ("template", "changes"),
    [("controlled", None), ("prediction", None), ("one-pair", ROTATED)],
)
def test_power_simulates_the_layout_that_analyze_meets(tmp_path, template, changes):
    folder = template_study(tmp_path, template, replace=changes)
    study = load_study(folder)
    take_part(folder, 4 * len(study.arms))
    contrast = study.analysis.primary
    assert_alike(load_dataset(folder), contrast, per_arm=4)


def assert_alike(data, contrast, per_arm):
    def shape(rows):
        test = comparison(rows, contrast)
        items = test.crossed and (test.crossed.items, test.crossed.people)
        return np.bincount(test.cell).tolist(), items, test.test_name(binary=True)

    made_up = design_of(data.study, contrast).rows(per_arm)
    assert shape(made_up) == shape(observations(data, contrast, "completed")), contrast.name


def test_simulated_accuracy_is_what_was_asked_for(tmp_path):
    study = load_study(controlled_study(tmp_path))
    rows = unadjusted(study).rows(10)
    population = Population(0.8, 0.3, person_sd=1.5, trial_sd=1, pair_sd=1)
    correct = np.hstack(
        list(answers(rows, population, 3000, np.random.default_rng(0), Term(("saliency", "sham"))))
    )
    means = [correct[rows["level"] == side].mean() for side in ("saliency", "sham")]
    assert means == pytest.approx([0.8, 0.3], abs=0.01)


def test_the_command_gives_people_cost_and_curves(tmp_path, cli):
    folder = replication_study(tmp_path, append="[payment]\nbase = 2.0")
    shares = ["--dropout", 0.5, "--excluded", 0.5, "--fee", 0.25, "--runs", 100]
    found = json.loads(cli("power", folder, *shares, "--json").stdout)
    row = found["contrasts"][0]
    n = row["per_arm"]
    assert (row["completed"], row["recruit"], row["cost"]) == (2 * n, 4 * n, 5 * n)
    assert found["by_pairs"][0]["power"] < 0.6 and found["by_pairs"][-1]["power"] > 0.9
    assert found["summary"]["advice"][0] in (folder / "power" / "power.html").read_text("utf-8")


def test_secondary_contrasts_are_planned_at_holms_strictest_step(tmp_path):
    folder = template_study(tmp_path, "methods")
    secondary = len(load_study(folder).analysis.contrasts) - 1
    alphas = [test.alpha for test in simulators(folder).values()]
    assert (alphas[0], alphas[-1]) == pytest.approx((0.05, 0.05 / secondary))


@pytest.mark.parametrize(
    ("given", "says"),
    [({"effect": 15}, "--effect 0.15"), ({"dropout": 1}, "shares"), ({"correlation": 0.9}, "0.63")],
)
def test_impossible_assumptions_are_refused(tmp_path, given, says):
    with pytest.raises(UserError, match=says):
        power(replication_study(tmp_path), **given)


def test_every_kind_of_contrast_is_sized_in_the_layout_that_analyze_meets(designs):
    write_designs(designs, "".join(planned(name, **keys) for name, keys in EVERY_KIND.items()))
    data = load_dataset(designs)
    for name, test in simulators(designs).items():
        assert_alike(data, test.design.contrast, per_arm=12)
        test.alpha = 0.05
        assert test.at(5) < test.at(80) > 0.5, name


def test_ratings_interactions_and_equivalence_need_what_theory_says(tmp_path):
    def needed(**keys):
        write_designs(tmp_path, planned("it", primary=True, **OPINION, **keys))
        return simulators(tmp_path, runs=1500, sd=2)["it"].needed(0.8).per_arm

    # Each level pools two arms. Ranks lose 4.5% on normal data.
    each_level = TTestIndPower().solve_power(0.4, alpha=0.05, power=0.8)
    assert needed(effect=0.8) == pytest.approx(each_level / 2 / 0.955, rel=0.08)
    interaction = f"{{ levels = {LENGTH} }}"
    assert needed(effect=0.8, interaction=interaction) == pytest.approx(2 * each_level, rel=0.08)
    one_side = TTestIndPower().solve_power(0.4, alpha=0.05, power=0.9, alternative="larger")
    assert needed(equivalence=True, margin=0.8) == pytest.approx(one_side / 2, rel=0.08)


def test_where_power_levels_off_the_advice_is_more_pairs_and_no_number(tmp_path):
    result = power(controlled_study(tmp_path), effect=0.105, runs=100, seed=2)
    main, advice = result.contrasts.iloc[0], result.summary["advice"]
    assert main.levels_off and result.summary["add"] == "agent pairs"
    assert result.contrasts["per_arm"].isna()[0] and "More agent pairs are needed" in advice[0]
    for curve in (result.by_pairs, result.by_trials):
        assert [6, 10, main.power_at_target] in curve.to_numpy().tolist()


def test_the_limit_is_what_very_many_people_reach(tmp_path):
    test = next(iter(simulators(controlled_study(tmp_path), runs=400, effect=0.12).values()))
    assert test.limit == pytest.approx(test.at(1200), abs=0.07)


def test_the_planned_power_allows_for_planned_looks(tmp_path):
    study = load_study(controlled_study(tmp_path))
    plan = study.analysis.model_copy(update={"looks": (45, 90, 135), "spending": "pocock"})
    alone, looked = planned_power(study), planned_power(study.model_copy(update={"analysis": plan}))
    assert looked["power"] < alone["power"] - 0.03
    assert f"{alone['power']:.0%} power to find a gain from 50.0% to 66.0%" in alone["sentence"]


@pytest.mark.parametrize("residual", [None, 1.0])
def test_a_large_pilot_gives_back_the_variation_that_made_it(tmp_path, residual):
    study = load_study(controlled_study(tmp_path))
    design = unadjusted(study).with_pairs(60).with_trials(180)
    rows, truth = design.rows(30), Population(0.6, 0.4, 1.1, 0.4, 0.6, 0.9, residual_sd=residual)
    test = design.test(rows)
    (y,) = answers(rows, truth, 1, np.random.default_rng(0), test.term)
    trial = rows["trial"].astype(int).to_numpy()
    sds = standard_deviations(test, 1.0 * y[:, 0], trial, binary=not residual, by_pair=True)
    assert vars(replace(truth, **sds)) == pytest.approx(vars(truth), abs=0.25)
    assert len(sds) == 4 + bool(residual)


def test_a_pilot_replaces_the_guesses_but_not_the_effect_or_a_flag(designs):
    shares = planned("right") + planned("adjusted", covariate="first")
    write_designs(designs, planned("clear", primary=True, effect=1, **OPINION) + shares)
    data = load_dataset(designs)
    tests = simulators(designs, pilot=data, person_sd=2)
    rows = observations(data, data.study.analysis.primary)
    pooled = rows.groupby("level")["y"].var().mean() ** 0.5
    assert tests["clear"].population.residual_sd == pytest.approx(pooled)
    right = tests["right"].population
    assert tests["adjusted"].population == right
    assert right.accuracy_b == pytest.approx(0.45, abs=0.08) and right.person_sd == 2
    assert right.accuracy_a - right.accuracy_b == pytest.approx(0.16)
    assert "48 people in the pilot" in power(designs, pilot=designs, runs=20).summary["advice"][-1]


def test_a_pilot_is_read_from_the_database_that_is_named(designs, tmp_path):
    write_designs(designs, planned("clear", primary=True, effect=1, **OPINION))
    folder = shutil.copytree(designs, tmp_path / "study")
    url = f"sqlite:///{(folder / 'responses.db').rename(tmp_path / 'elsewhere.db')}"
    found = power(folder, pilot=folder, database=url, runs=20)
    assert "48 people in the pilot" in found.summary["advice"][-1]
