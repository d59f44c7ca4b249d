"""`Manifest`: the answer key, and where each clip came from. It is never served."""

import json
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from rightreason.study.base import Frozen, digest
from rightreason.study.errors import UserError
from rightreason.study.files import file_sha256, write_text
from rightreason.study.provenance import Measurement, Origin, Outcome, Overlay, Play
from rightreason.study.spec.study import Study

CLIPS = "clips"
FORMAT = 1


class Clip(Frozen):
    sha256: str
    media: Literal["video", "image"] = "video"
    seconds: float = 0
    width: int
    height: int
    origin: Origin | None = None
    play: Play | None = None
    overlay: Overlay | None = None
    source: str | None = None
    """The researcher's own file, relative to the study."""
    source_sha256: str | None = None


class Rendered(Frozen):
    """One stimulus of a trial."""

    role: str
    """Unique in its trial: "control" and "overfit", "robust" and "fragile", or the study's own."""
    agent: str | None = None
    clips: dict[str, str]
    """The file name for each view."""


class TrialKey(Frozen):
    pair: str | None = None
    """The agent pair. Trials that share one are not independent items."""
    null: bool = False
    key: str | None = None
    """A role, "same" on a null trial, an option's value for one stimulus, or None if unkeyed."""
    stimuli: tuple[Rendered, ...]
    outcome: Outcome | None = None


class Manifest(Frozen):
    format: Literal[1] = 1
    stimulus_version: str
    """The `Study.stimulus_version` that was rendered."""
    trials: dict[str, TrialKey]
    clips: dict[str, Clip]
    """By file name."""
    device_clip: str
    """A short neutral video for the playback check."""
    measurements: dict[str, Measurement] = Field({})
    """By agent pair."""
    cue_shares: dict[str, dict[str, dict[str, float]]] = Field({})
    """The share of saliency on the hint strip, by agent, view and head."""
    giveaways: dict[str, dict[str, float]] = Field({})
    """How well each feature of the plain clips predicts the key."""

    @property
    def version(self) -> str:
        return digest(self.model_dump(mode="json", exclude_defaults=True))


def manifest_path(folder: Path) -> Path:
    return Path(folder) / CLIPS / "manifest.json"


def save_manifest(folder: Path, manifest: Manifest) -> None:
    write_text(manifest_path(folder), manifest.model_dump_json(indent=1) + "\n")


def load_manifest(folder: Path) -> Manifest:
    """The manifest that `render` last wrote for the study in this folder."""
    path, mend = manifest_path(folder), f'Run: rightreason render "{folder}"'
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"))
        if document["format"] > FORMAT:
            raise UserError(f"{path} was written by a newer rightreason. Upgrade rightreason.")
        return Manifest.model_validate(document)
    except FileNotFoundError:
        raise UserError(f"The study in {folder} has no clips yet. {mend}") from None
    except (ValueError, KeyError, TypeError, RecursionError, ValidationError):
        raise UserError(f"{path} is damaged. {mend}") from None


def verify_clips(folder: Path, manifest: Manifest, study: Study | None = None) -> None:
    """Refuse clips that are missing or changed, or that were not rendered for this study."""
    mend = f'Run: rightreason render "{folder}"'
    if study is not None and study.stimulus_version != manifest.stimulus_version:
        raise UserError(f"The stimuli in study.toml have changed since the last render. {mend}")
    faults = []
    for name, clip in manifest.clips.items():
        path = Path(folder) / CLIPS / name
        if not path.is_file():
            faults.append(f"{path} is missing")
        elif file_sha256(path) != clip.sha256:
            faults.append(f"{path} has changed since it was rendered")
    if faults:
        more = f", and {len(faults) - 5} more clips are affected" if len(faults) > 5 else ""
        raise UserError(f"{'; '.join(faults[:5])}{more}. {mend}")
