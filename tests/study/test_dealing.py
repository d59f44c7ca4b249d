"""Positions, pools and arms, over people."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rightreason.study.manifest import Clip, Manifest, Rendered, TrialKey
from rightreason.study.plan.assignment import cell_count, draws
from rightreason.study.spec.study import Study
from support.plans import make_plan


def design(sizes, seed=1, trial=None, **block):
    """One block with a trial of each size, whose key is its last stimulus."""
    roles = {f"t{at}": [f"r{n}" for n in range(size)] for at, size in enumerate(sizes)}
    study = Study(
        title="T",
        seed=seed,
        consent={"text": "?"},
        arms=[{"name": "one"}, {"name": "two"}],
        blocks=[{"name": "main", "questions": ["best"], **block}],
        questions=[{"id": "best", "kind": "pick", "role": "judgement", "text": "?"}],
        trials=[
            {"id": name, "stimuli": [{"role": role, "file": "f"} for role in cast], **(trial or {})}
            for name, cast in roles.items()
        ],
    )
    trials = {
        name: TrialKey(key=cast[-1], stimuli=[Rendered(role=r, clips={"plain": "c"}) for r in cast])
        for name, cast in roles.items()
    }
    clips = {"c": Clip(sha256="", width=1, height=1)}
    return study, Manifest(stimulus_version="", trials=trials, clips=clips, device_clip="c")


def spread(counts, keys):
    return max(counts[key] for key in keys) - min(counts[key] for key in keys)


@given(size=st.integers(2, 6), trials=st.integers(2, 7), seed=st.integers(0, 99))
def test_positions_are_balanced_jointly_with_order_and_for_each_person(size, trials, seed):
    study, manifest = design([size] * trials, seed)
    assert cell_count(study) == 2 * size
    plans = [make_plan(study, manifest, "one", 2 * size + at) for at in range(2 * size)]
    seen = Counter(
        (page.trial, plan.cell.order, shown.role, shown.position.number)
        for plan in plans
        for page in plan.trials
        for shown in page.shown
    )
    assert (len(seen), set(seen.values())) == (trials * 2 * size * size, {1})
    for plan in plans:
        keyed = (s for page in plan.trials for s in page.shown if s.role == page.key)
        assert spread(Counter(s.position.number for s in keyed), range(1, size + 1)) <= 1
    assert make_plan(study, manifest, "two", 2 * size).pages == plans[0].pages


def test_trials_of_several_sizes_are_all_balanced_in_one_round():
    study, manifest = design([2, 3, 4], order="fixed")
    pages = [
        page for place in range(12) for page in make_plan(study, manifest, "one", place).trials
    ]
    seen = Counter((page.trial, shown.role, shown.side) for page in pages for shown in page.shown)
    assert {(trial, count) for (trial, _, _), count in seen.items()} == {
        ("t0", 6),
        ("t1", 4),
        ("t2", 3),
    }


def test_fixed_positions_keep_their_own_labels():
    study, manifest = design([3], trial={"balance": False, "labels": ["Before", "Edit", "After"]})
    for place in range(3):
        (page,) = make_plan(study, manifest, "one", place).trials
        assert [shown.role for shown in page.shown] == ["r0", "r1", "r2"]
        assert [option.label for option in page.asked[0].options] == ["Before", "Edit", "After"]


@pytest.mark.parametrize(("pool", "draw", "size"), [(6, 2, 2), (5, 3, 2), (8, 2, 3), (4, 1, 2)])
def test_a_pool_is_even_at_every_place_and_crossed_with_positions(pool, draw, size):
    study, manifest = design([size] * pool, draw=draw)
    drawn, keyed = Counter(), Counter()
    for place in range(2 * cell_count(study) * draws(study)):
        pages = make_plan(study, manifest, "one", place).trials
        assert len({page.trial for page in pages}) == len(pages) == draw
        drawn.update(page.trial for page in pages)
        keyed.update((p.trial, s.side) for p in pages for s in p.shown if s.role == p.key)
        assert spread(drawn, manifest.trials) <= 1
    assert (len(keyed), len(set(keyed.values()))) == (pool * size, 1)
