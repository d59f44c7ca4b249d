from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest, manifest_path, verify_clips
from rightreason.study.plan.answers import check_answers, decode
from rightreason.study.plan.assignment import cells, choose_arm
from rightreason.study.plan.pages import screening
from support.plans import make_plan, right_answer
from support.studies import controlled_study, edit_study, own_videos_study, replication_study


def opened(folder):
    return load_study(folder), load_manifest(folder)


@pytest.fixture(scope="module")
def controlled(tmp_path_factory):
    return opened(controlled_study(tmp_path_factory.mktemp("controlled")))


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return opened(own_videos_study(tmp_path_factory.mktemp("own")))


@given(seed=st.integers(0, 2**32), round_=st.integers(0, 50))
def test_side_and_order_are_balanced_jointly_in_every_round(controlled, seed, round_):
    study, manifest = controlled[0].model_copy(update={"seed": seed}), controlled[1]
    plans = [make_plan(study, manifest, "sham", 4 * round_ + at) for at in range(4)]
    seen = Counter((p.block, p.trial, p.position, p.shown[0].role) for x in plans for p in x.trials)
    for block, trial, position, role in seen:
        other = next(s.role for s in manifest.trials[trial].stimuli if s.role != role)
        assert seen[block, trial, position, other] == seen[block, trial, 13 - position, role] == 1
    for plan in plans:
        keyed = [page for page in plan.trials if not page.null]
        assert sum(page.shown[0].role == page.key for page in keyed) == len(keyed) / 2


def test_arms_differ_only_in_their_clips(controlled):
    def outline(arm):
        pages = make_plan(*controlled, arm, 5).pages
        return [(p.id, p.title, p.trial, [s.role for s in p.shown], p.asked) for p in pages]

    assert outline("plain") == outline("saliency") == outline("sham")
    views = {(page.block, page.view) for page in make_plan(*controlled, "sham", 5).trials}
    assert views == {("first", "plain"), ("second", "sham")}


def test_a_seed_gives_the_same_plan_in_every_release(tmp_path):
    """People under way depend on this: their pages are computed again after each restart."""
    only = {'questions = ["robust",': 'trials = ["pinned"]\nquestions = ["robust",'}
    pinned = '[[trials]]\nid = "pinned"\npair = "breakout-1"\ncount = 12'
    study = opened(controlled_study(tmp_path, replace=only, append=pinned))
    pages = make_plan(*study, "plain", 0).trials[:3]
    assert [(page.trial, page.shown[0].role) for page in pages] == [
        ("pinned-10", "overfit"),
        ("pinned-1", "overfit"),
        ("pinned-3", "overfit"),
    ]


def test_nothing_for_the_browser_names_a_role_or_an_arm(controlled):
    for page in make_plan(*controlled, "sham", 0).trials:
        public = [page.id, page.title, page.text, page.legend]
        public += [text for shown in page.shown for text in (shown.clip, shown.label)]
        public += [text for asked in page.asked for text in (asked.widget, asked.text)]
        public += [option.value for asked in page.asked for option in asked.options]
        assert not any(w in " ".join(public) for w in ("overfit", "control", "sham", "null"))


@given(st.lists(st.integers(0, 3), min_size=3, max_size=3))
def test_an_arrival_joins_an_emptiest_arm_and_ties_go_to_each(controlled, counts):
    filled = dict(zip(controlled[0].arm_names, counts, strict=True))
    chosen = {choose_arm(controlled[0], filled, arrival) for arrival in range(30)}
    assert chosen == {arm for arm in filled if filled[arm] == min(counts)}


def test_rotated_views_and_block_order_cross_with_sides(tmp_path):
    changes = {
        'view = "plain"': 'rotate = ["plain", "saliency", "sham"]\ncounterbalance = true',
        'name = "second"': 'name = "second"\ncounterbalance = true',
    }
    study, manifest = opened(controlled_study(tmp_path, replace=changes))
    assert len(cells(study)) == 24
    seen = Counter()
    for place in range(24):
        trials = make_plan(study, manifest, "plain", place).trials
        first = [page for page in trials if page.block == "first"]
        assert set(Counter(page.view for page in first).values()) == {4}
        seen.update((p.trial, p.view, p.shown[0].role, p.position, trials[0].block) for p in first)
    assert set(seen.values()) == {1}
    assert len(seen) == 12 * 3 * 2 * 2 * 2


def test_decoding_undoes_the_sides(tmp_path):
    study, manifest = opened(replication_study(tmp_path))
    lefts = set()
    for place in range(2):
        before, after = make_plan(study, manifest, "all", place).trials
        left = before.shown[0].role
        lefts.add(left)
        assert after.shown[0].role == left
        assert manifest.trials["breakout"].key == "control"
        robust, cues_left, cues_right, _ = decode(
            after, {"robust": "left", "cues.left": "ball", "cues.right": "hints"}
        )
        assert (robust.value, robust.correct) == (left, left == "control")
        assert (cues_left.about, cues_left.value) == (left, "ball")
        assert {cues_left.about, cues_right.about} == {"control", "overfit"}
        assert decode(after, {"robust": "unsure"})[0].correct is False
        assert after.asked[1].options == after.asked[2].options == before.asked[1].options
        assert after.asked[1].options[-1].value == "other"
    assert lefts == {"control", "overfit"}


def test_keys_of_null_trials_own_files_and_checks(controlled, own):
    null = next(page for page in make_plan(*controlled, "plain", 0).trials if page.null)
    assert right_answer(null, null.asked[0]) == "same"
    for place in range(4):
        practice, *trials = make_plan(*own, "marked", place).trials
        assert practice.practice and decode(practice, {"safe": "yes"})[0].correct
        for page in trials:
            side = right_answer(page, page.asked[0])
            assert [shown.role for shown in page.shown if shown.side == side] == ["careful"]
    check = screening(*controlled)[-1]
    meanings = decode(check, {"meaning": "score", "task": "both"})
    assert [meaning.name for meaning in meanings if not meaning.correct] == ["meaning"]


@pytest.mark.parametrize(
    ("question", "given", "stored"),
    [
        ("sure", "75", 75),
        ("sure", 0, 0),
        ("years", "0", 0),
        ("years", " ", None),
        ("noticed", ["Signs", "The road"], ["The road", "Signs"]),
        ("opinions", {"clear": "1", "long enough": 3}, {"clear": 1, "long enough": 3}),
        ("priorities", ["Safety", "Speed", "Comfort"], ["Safety", "Speed", "Comfort"]),
        ("comments", " a\x00b ", "a\ufffdb"),
    ],
)
def test_good_answers(own, question, given, stored):
    assert own[0].question(question).clean(given) == stored


@pytest.mark.parametrize(
    ("name", "given", "word"),
    [
        ("safer", None, "answer_required"),
        ("safer", "careful", "answer_invalid"),
        ("sure", 60, "answer_invalid"),
        ("trust", True, "answer_invalid"),
        ("noticed.left", ["none", "Signs"], "answer_alone"),
        ("opinions", {"clear": 1}, "answer_every_row"),
        ("priorities", ["Speed", "Speed", "Comfort"], "answer_rank_all"),
        ("years", "nan", "answer_number"),
        ("years", 2.5, "answer_whole_number"),
        ("years", 91, "answer_too_large"),
        ("comments", "x" * 5001, "answer_too_long"),
    ],
    ids=range(11),
)
def test_bad_answers(own, name, given, word):
    pages = make_plan(*own, "marked", 0).pages
    page = next(page for page in pages if name in [asked.name for asked in page.asked])
    fault = check_answers(page, {name: given})[1][name]
    assert fault.word == word
    assert "{" not in own[0].word(fault.word, **fault.values)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("clear"), inner),
        max_leaves=4,
    )
)
def test_any_answer_is_refused_or_stored_in_a_stable_form(own, junk):
    for page in make_plan(*own, "marked", 0).pages:
        clean, faults = check_answers(page, {asked.name: junk for asked in page.asked})
        assert len(clean) + len(faults) == len(page.asked)
        assert check_answers(page, clean)[0].items() >= clean.items()


def test_clips_are_verified(tmp_path):
    study, manifest = opened(replication_study(tmp_path))
    verify_clips(tmp_path, manifest, study)
    first, second = (tmp_path / "clips" / name for name in list(manifest.clips)[:2])
    first.unlink()
    second.write_bytes(second.read_bytes()[:-1])
    with pytest.raises(UserError, match=rf"{first.name} is missing; .*{second.name} has changed"):
        verify_clips(tmp_path, manifest, study)
    edit_study(tmp_path, {"seconds = 20": "seconds = 5"})
    with pytest.raises(UserError, match="changed since the last render"):
        verify_clips(tmp_path, manifest, load_study(tmp_path))
    for text, message in (("[", "damaged"), ("[]", "damaged"), ('{"format": 2}', "newer")):
        manifest_path(tmp_path).write_text(text)
        with pytest.raises(UserError, match=message):
            load_manifest(tmp_path)
