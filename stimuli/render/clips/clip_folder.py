"""The clips folder. Nothing is removed from it, so that older versions can still be served."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from rightreason.stimuli.render.clips.padding import equal_sizes, padded
from rightreason.stimuli.tasks.cache import Result
from rightreason.study.base import digest
from rightreason.study.errors import UserError
from rightreason.study.files import file_sha256, replacing
from rightreason.study.manifest import CLIPS, Clip, Manifest, load_manifest, manifest_path
from rightreason.study.manifest.provenance import Overlay
from rightreason.study.questions.level import Level

# Servers send a file's time, which would otherwise tell the order of rendering.
FILE_TIME = 1_577_836_800
MEDIA: dict[str, Literal["video", "document"]] = {
    ".mp4": "video",
    ".pdf": "document",
    ".gz": "document",
}


class ClipFolder:
    def __init__(self, study_folder: Path) -> None:
        self._folder = study_folder / CLIPS
        self.written: set[str] = set()
        self.clips: dict[str, Clip] = {}
        """Those that have been added, which are this manifest's."""
        self.stills: dict[str, bytes] = {}
        self._sizes: dict[str, int] = {}
        # Names are part of a study's version, so an unchanged clip keeps the name that it has.
        self._earlier: Manifest | None = None
        self._earlier_names: dict[str, list[str]] = {}
        with suppress(UserError):
            self._earlier = load_manifest(study_folder)
            for name, clip in self._earlier.clips.items():
                if Path(name).name == name:
                    self._earlier_names.setdefault(_stem(clip), []).append(name)

    def equalise(self, groups: Iterable[Sequence[Result]]) -> None:
        """When they are added, the clips of each group will have one size."""
        groups = list(groups)
        sizes = {clip.key: len(clip["content"]) for group in groups for clip in group}
        self._sizes |= equal_sizes(sizes, ([clip.key for clip in group] for group in groups))

    def size_of(self, name: str) -> int:
        return (self._folder / name).stat().st_size

    def add(self, encoded: Result, overlay: Overlay | None = None, **origin: Any) -> str:
        """Write an `EncodedClip` unless it is there, and return its file name."""
        facts = encoded.load()
        content = facts["content"].tobytes()
        content = padded(content, self._sizes.get(encoded.key, len(content)))
        sha256 = hashlib.sha256(content).hexdigest()
        suffix = str(facts["suffix"])
        brightness = facts["brightness"].item() if "brightness" in facts else None
        clip = Clip(
            sha256=sha256,
            media=MEDIA.get(suffix, "image"),
            overlay=overlay and overlay.model_copy(update={"brightness": brightness}),
            **{fact: facts[fact].item() for fact in ("width", "height", "seconds")},
            **origin,
        )
        names = self._earlier_names.get(_stem(clip), [_stem(clip) + suffix])
        for name in names:
            path = self._folder / name
            if not (path.is_file() and file_sha256(path) == sha256):
                with replacing(path) as unfinished:
                    unfinished.write_bytes(content)
                    os.utime(unfinished, (FILE_TIME, FILE_TIME))
                self.written.add(name)
            self.stills[name] = facts["still"].tobytes()
        self.clips[names[0]] = clip
        return names[0]

    def add_level(self, packed: Result) -> Level:
        level = Level.model_validate_json(str(packed["level"]))
        return level.model_copy(update={"file": self.add(packed)})

    def remove_others(self) -> None:
        """Only for a draft, of which nobody needs an older version."""
        for path in self._folder.iterdir():
            if path.name not in self.clips and path != manifest_path(self._folder.parent):
                path.unlink()

    def with_earlier_names(self, manifest: Manifest) -> Manifest:
        """The earlier manifest, if it differs only in its clips' names or their encoding."""
        if self._earlier is None:
            return manifest
        if self._is_encoded_otherwise(self._earlier, manifest):
            stills = {_showing(clip): self.stills[name] for name, clip in manifest.clips.items()}
            self.stills = {n: stills[_showing(clip)] for n, clip in self._earlier.clips.items()}
            return self._earlier
        text = self._earlier.model_dump_json()
        for first, *others in self._earlier_names.values():
            for other in others:
                text = text.replace(other, first)
        return self._earlier if Manifest.model_validate_json(text) == manifest else manifest

    def _is_encoded_otherwise(self, earlier: Manifest, manifest: Manifest) -> bool:
        """Whether version 0.1, which had other settings of x264, left whole clips of the same."""
        if earlier.settings or _unencoded(earlier) != _unencoded(manifest):
            return False
        files = {self._folder / name: clip.sha256 for name, clip in earlier.clips.items()}
        return all(path.is_file() and file_sha256(path) == files[path] for path in files)


def _showing(clip: Clip) -> str:
    """Leaves out the bytes where the manifest says all that a video shows."""
    is_described = not clip.source and (not clip.overlay or clip.overlay.kind == "saliency")
    is_left_out = is_described and clip.media == "video"
    return _stem(clip.model_copy(update={"sha256": ""}) if is_left_out else clip)


def _unencoded(manifest: Manifest) -> tuple[object, set[str]]:
    text = manifest.model_dump_json(exclude={"clips", "giveaways"})
    for name, clip in manifest.clips.items():
        text = text.replace(name, _showing(clip))
    return json.loads(text), set(map(_showing, manifest.clips.values()))


def _stem(clip: Clip) -> str:
    """A clip is named by its content and origin, whichever code filmed it."""
    return digest(clip.model_dump(mode="json", exclude_defaults=True))
