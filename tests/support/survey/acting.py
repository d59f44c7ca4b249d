"""A tiny study with steps, a press, a chosen test and a route."""

import shutil
from pathlib import Path

from rightreason import render_study
from support.studies import designs_study, media_bytes

PAGES = 8
"""The consent, and then two for each trial but the press."""


def acting_study(folder, draft=False):
    designs_study(folder, seconds=2, rendered=False, source="acting.toml")
    for width, path in enumerate(sorted(folder.glob("media/*"))):  # No two files are the same.
        path.write_bytes(media_bytes(".mp4", 2, (160 + 2 * width, 120)))
    shutil.copy(Path(__file__).parents[1] / "games" / "mazes.py", folder)
    render_study(folder, draft=draft)
    return folder
