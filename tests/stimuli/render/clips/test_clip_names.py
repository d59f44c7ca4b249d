"""A clip's name is part of its study's version, so only the clip itself may decide it."""

import re
import shutil

from rightreason import load_manifest, render_study
from rightreason.stimuli.tasks import cache
from rightreason.stimuli.video import writer
from rightreason.study.manifest import Manifest, manifest_path, save_manifest, verify_clips
from support.studies import own_videos_study

NAME = re.compile(r"\b[0-9a-f]{16}(?=\.\w+)")


def rendered(folder):
    return render_study(own_videos_study(folder, seconds=1, rendered=False)).manifest


def test_names_do_not_depend_on_the_code_that_filmed_the_clips(tmp_path, monkeypatch):
    first, identity = rendered(tmp_path / "first"), cache.identity
    monkeypatch.setattr(cache, "identity", lambda *task: ("moved", identity(*task)))
    assert rendered(tmp_path / "second") == first


def test_another_encoding_leaves_the_version_while_the_clips_are_whole(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(writer, "PRESET", "veryfast")
        patch.setattr(cache, "FORMAT", 0)
        earlier = rendered(tmp_path)
    assert render_study(tmp_path).manifest == earlier
    (tmp_path / "clips" / earlier.device_clip).unlink()
    assert render_study(tmp_path).manifest.device_clip != earlier.device_clip


def test_a_manifest_keeps_the_names_that_it_has(tmp_path):
    rendered(tmp_path)
    path = manifest_path(tmp_path)
    renamed = Manifest.model_validate_json(NAME.sub(lambda name: name[0][::-1], path.read_text()))
    # Two names for one clip, as where two tasks gave the same bytes.
    twin = "f" * 16 + ".mp4"
    clips = renamed.clips | {twin: renamed.clips[renamed.device_clip]}
    earlier = renamed.model_copy(update={"clips": clips, "device_clip": twin})
    shutil.rmtree(path.parent)
    save_manifest(tmp_path, earlier)

    assert render_study(tmp_path).manifest.version == earlier.version
    verify_clips(tmp_path, load_manifest(tmp_path))
    assert {each.name for each in path.parent.iterdir()} == {*clips, path.name}
