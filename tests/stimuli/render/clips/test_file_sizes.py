"""A clip's size says nothing about the key."""

import gzip
import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rightreason.stimuli.render.clips.padding import equal_sizes, padded
from rightreason.stimuli.render.keys.giveaways import giveaways
from rightreason.stimuli.render.keys.leaks import find_leaks
from rightreason.study.manifest import Clip, Manifest, Rendered, TrialKey, load_manifest
from rightreason.study.spec.stimuli import Matching

NAMES = st.sampled_from("abcdef")


def test_both_sides_have_one_size_in_every_view_even_when_compressed(original):
    manifest = load_manifest(original)
    for view in ("plain", "saliency"):
        sides = (each.clips[view] for each in manifest.trials["breakout"].stimuli)
        a, b = ((original / "clips" / name).read_bytes() for name in sides)
        assert len(a) == len(b)
        assert 0.93 < len(gzip.compress(a)) / len(gzip.compress(b)) < 1.07
    assert manifest.giveaways["file size in the view saliency"]["higher"] == 0.5


@given(st.lists(st.integers(1, 40), min_size=6, max_size=6), st.lists(st.sets(NAMES, min_size=1)))
def test_files_that_trials_share_are_equal_in_each_and_grow_no_more_than_needed(lengths, groups):
    sizes = dict(zip("abcdef", lengths, strict=True))
    targets = equal_sizes(sizes, groups)
    assert all(len({targets[name] for name in group}) == 1 for group in groups)
    for name, size in sizes.items():
        assert len(padded(bytes(size), targets[name])) == targets[name] <= max(lengths) + 8
        assert targets[name] == size or any(name in group for group in groups)


def test_a_padded_picture_is_the_same_picture():
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(9, 9, 3), dtype=np.uint8))
    for kind in ("PNG", "JPEG"):
        image.save(file := io.BytesIO(), kind)
        longer = Image.open(io.BytesIO(padded(file.getvalue(), 5_000)))
        assert np.array_equal(longer, Image.open(file))


def test_a_size_that_tells_in_one_view_alone_is_reported():
    stimuli = [
        Rendered(role=r, clips={"plain": "p", "saliency": r}) for r in ("overfit", "control")
    ]
    trials = {str(n): TrialKey(key="control", stimuli=stimuli) for n in range(10)}
    clips = dict.fromkeys(("p", "overfit", "control"), Clip(sha256="", width=1, height=1))
    size_of = {"p": 5, "overfit": 10, "control": 30}.get
    tests = giveaways(trials, clips, size_of)
    assert (tests["file size"]["p"], tests["file size in the view saliency"]["higher"]) == (1, 1)
    manifest = Manifest(stimulus_version="", trials=trials, clips=clips, device_clip="p")
    ((_, warning),) = find_leaks(manifest, Matching(), size_of)
    assert "file size in the view saliency predicts the key" in warning
