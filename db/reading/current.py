"""The version that a study's folder holds now."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from rightreason.study.base import digest
from rightreason.study.errors import UserError
from rightreason.study.load import PLAN_FILE
from rightreason.study.manifest import load_manifest
from rightreason.study.spec.study import Study

SHORT_ID = 8


def current_id(folder: Path, study: Study) -> str | None:
    """None while the clips are missing or out of date: such a study cannot be served."""
    with suppress(UserError):
        manifest = load_manifest(folder)
        if manifest.is_for(study):
            return digest(study.version, manifest.version)
    return None


def frozen_version(folder: Path) -> tuple[str, float] | None:
    """The id of the version whose plan is frozen, and when it was. `analyze` names any damage."""
    try:
        plan = json.loads((folder / PLAN_FILE).read_text(encoding="utf-8-sig"))
        frozen_at = datetime.fromisoformat(plan["frozen_at"]).timestamp()
        return digest(plan["study_hash"], plan["manifest_hash"]), frozen_at
    except (OSError, ValueError, LookupError, TypeError):
        return None
