"""The folder that Caddy serves. Nothing enters it but scripts and clips that match a manifest.

Caddy is never pointed at the study's own folder, which holds the key and the answers.
"""

import gzip
import logging
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from rightreason.app.survey import assets
from rightreason.app.survey.clips import DATED, clip_hashes
from rightreason.study.files import file_sha256, replacing
from rightreason.study.manifest import CLIPS, Manifest

_logger = logging.getLogger("rightreason.deploy")


def publish(folder: Path, manifests: Iterable[Manifest], public: Path) -> None:
    """Bring `public` up to date with the clips of the study in `folder`, and with our scripts."""
    # A script's URL changes with its content, and a page that is open may still ask for an old one.
    for url, source in assets.files().items():
        target = public / url.lstrip("/")
        if not target.exists():
            with replacing(target.with_name(f"{target.name}.gz")) as partial:
                partial.write_bytes(gzip.compress(source.read_bytes(), compresslevel=6))
            _copy(source, target)

    hashes = clip_hashes(manifests)
    for published in (public / CLIPS).glob("*"):
        if not _matches(published, hashes.get(published.name)):
            published.unlink()
    for name, sha256 in hashes.items():
        source, target = folder / CLIPS / name, public / CLIPS / name
        if target.exists():
            continue
        if _matches(source, sha256):
            _copy(source, target)
        else:
            _logger.warning("%s is missing or has changed, so it is not served.", source)


def _matches(path: Path, sha256: str | None) -> bool:
    return path.is_file() and file_sha256(path) == sha256


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as partial:
        shutil.copyfile(source, partial)
        os.utime(partial, (DATED, DATED))
