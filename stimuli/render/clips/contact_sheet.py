"""One picture of every clip, labelled with the answer key, for the researcher's eyes."""

import io
from collections.abc import Mapping
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from rightreason.stimuli.video.clip import THUMBNAIL
from rightreason.study.files import replacing
from rightreason.study.manifest import Manifest, TrialKey

MOST_ROWS = 60
MOST_COLUMNS = 12
GAP, LINE = 12, 20
INK, GROUND, ACCENT = "#1b2230", "#f4f6fa", "#2456c9"


def write_contact_sheet(path: Path, manifest: Manifest, stills: Mapping[str, bytes]) -> None:
    """A row for each trial, and in it the middle frame of each stimulus in each view."""
    rows = {name: _cells(trial)[:MOST_COLUMNS] for name, trial in manifest.trials.items()}
    shown = list(rows)[:MOST_ROWS]
    pictures = {clip: Image.open(io.BytesIO(stills[clip])) for n in shown for _, clip in rows[n]}
    width = THUMBNAIL[0] + GAP
    height = max(picture.height for picture in pictures.values()) + 3 * LINE + 2 * GAP
    columns = max(2, *(len(rows[name]) for name in shown))
    sheet = Image.new("RGB", (GAP + columns * width, 2 * LINE + len(shown) * height), GROUND)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    title = f"{len(shown)} of {len(rows)} trials. This shows the answer key: keep it private."
    if manifest.draft:
        title = "A draft: clips are cut short, some repeat, and the keys are made up."
    draw.text((GAP, GAP), title, INK, font)
    for row, name in enumerate(shown):
        top, trial = 2 * LINE + row * height, manifest.trials[name]
        keys = filter(None, (trial.key, *(f"{asked} = {key}" for asked, key in trial.keys.items())))
        draw.text((GAP, top), f"{name}    key: {', '.join(keys) or 'none'}", ACCENT, font)
        for column, (label, clip) in enumerate(rows[name]):
            left = GAP + column * width
            draw.text((left, top + LINE), label, INK, font)
            sheet.paste(pictures[clip], (left, top + 3 * LINE))
    with replacing(path) as partial:
        sheet.save(partial, compress_level=3)


def _cells(trial: TrialKey) -> list[tuple[str, str]]:
    views = [
        (f"{stimulus.role}, {view}\n{(stimulus.agent or '')[-36:]}", stimulus.clips[view])
        for view in trial.stimuli[0].clips
        for stimulus in trial.stimuli
    ]
    return views + [(f"test\n{test}", clip) for test, clip in trial.stimuli[0].situations.items()]
