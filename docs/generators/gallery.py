"""Make the gallery's pictures from rendered studies.

PYTHONPATH=docs python -m generators.gallery FOLDER [STUDY ...]

FOLDER has a subfolder for each template, and one called other-views. Those that are not rendered
yet are rendered there, at full size.
"""

import argparse
import zlib
from pathlib import Path

from moviepy import VideoFileClip
from PIL import Image, ImageDraw, ImageFont, ImageStat

from rightreason import init_study, load_manifest, load_study, render_study
from rightreason.analysis.prose.procedure import analysed_trials
from rightreason.study.manifest import CLIPS, Manifest, Rendered, manifest_path
from rightreason.study.templates import template_names

OUT = Path(__file__).parents[1] / "gallery"
WIDTH, GAP, LABEL, COLUMNS = 240, 12, 26, 4
OTHER_VIEWS = "other-views"
OTHER_STUDY = """\
title = "The kinds of view that no template shows"
consent.text = "You agree."
clips.seconds = 4
views = { outcomes.kind = "outcomes", examples.kind = "examples" }
trials = [{ id = "robot", agent = "meadow-sound-1" }]
questions = [{ id = "why", kind = "text", text = "What does it want?" }]
blocks = [
    { name = "outcomes", view = "outcomes", questions = ["why"] },
    { name = "examples", view = "examples", questions = ["why"] },
]
"""
KINDS = {
    "controlled": {"saliency": "saliency"},
    "disagreements": {"summary": "disagreements"},
    "next-action": {"action-values": "bars"},
    "counterfactuals": {"counterfactual": "counterfactual"},
    "critical-states": {"own": "critical"},
    OTHER_VIEWS: {"outcomes": "outcomes", "examples": "examples"},
}
"""By study, the kinds of view that it illustrates, each with the name of its view."""


def rendered(folder: Path) -> Manifest:
    if not (folder / "study.toml").exists():
        if folder.name == OTHER_VIEWS:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "study.toml").write_text(OTHER_STUDY, encoding="utf-8")
        else:
            init_study(folder, folder.name)
    if not manifest_path(folder).exists():
        render_study(folder)
    return load_manifest(folder)


def frames_of(path: Path) -> list[Image.Image]:
    """Two a second, at the gallery's width."""
    if path.suffix == ".mp4":
        with VideoFileClip(path) as clip:
            frames = [Image.fromarray(frame) for frame in clip.iter_frames(fps=2)]
    else:
        frames = [Image.open(path).convert("RGB")]
    return [frame.resize((WIDTH, frame.height * WIDTH // frame.width)) for frame in frames]


def detail(frame: Image.Image) -> float:
    """Brightness counts too, so that the fade between a summary's moments loses."""
    return len(zlib.compress(frame.tobytes(), 1)) * sum(ImageStat.Stat(frame).mean)


def stills(folder: Path, clips: dict[str, str]) -> dict[str, Image.Image]:
    """Each clip at the one moment that holds most detail, since explanations come and go."""
    films = [frames_of(folder / CLIPS / name) for name in clips.values()]
    moments = [
        [film[min(moment, len(film) - 1)] for film in films]
        for moment in range(max(map(len, films)))
    ]
    busiest = max(moments, key=lambda row: sum(map(detail, row)))
    return dict(zip(clips, busiest, strict=True))


def save(name: str, *groups: dict[str, Image.Image]) -> None:
    """Each group is a row of labelled stills. Short rows are joined."""
    rows = [list(group.items()) for group in groups if group]
    if sum(map(len, rows)) <= COLUMNS:
        rows = [[tile for row in rows for tile in row]]
    height = LABEL + max(still.height for row in rows for _, still in row) + GAP
    size = (GAP + max(map(len, rows)) * (WIDTH + GAP), len(rows) * height)
    sheet = Image.new("RGB", size, "white")
    for down, row in enumerate(rows):
        for across, (label, still) in enumerate(row):
            left, top = GAP + across * (WIDTH + GAP), down * height
            ImageDraw.Draw(sheet).text((left, top + 4), label, "black", ImageFont.load_default(16))
            sheet.paste(still, (left, top + LABEL))
    sheet.save(OUT / f"{name}.webp", quality=80)


def labelled(stimulus: Rendered, is_alone: bool) -> dict[str, str]:
    role = "" if is_alone else f"{stimulus.role}: "
    return {role + view: clip for view, clip in stimulus.clips.items()}


def picture(folder: Path) -> None:
    """One trial of the study in all of its views, and the kinds of view that it illustrates."""
    manifest, study = rendered(folder), load_study(folder)
    trials = [manifest.trials[name] for trial in analysed_trials(study) for name in trial.ids]
    stimuli = next(trial for trial in trials if not trial.null).stimuli
    if folder.name != OTHER_VIEWS:
        groups = [labelled(each, len(stimuli) == 1) for each in stimuli]
        groups.append({f"test: {test}": clip for test, clip in stimuli[0].situations.items()})
        save(folder.name, *(stills(folder, group) for group in groups if group))
    for kind, view in KINDS.get(folder.name, {}).items():
        save(f"view-{kind}", stills(folder, {kind: stimuli[0].clips[view]}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("studies", nargs="*", default=[*template_names(), OTHER_VIEWS])
    arguments = parser.parse_args()
    OUT.mkdir(exist_ok=True)
    for name in arguments.studies:
        print(name, flush=True)
        picture(arguments.folder / name)


if __name__ == "__main__":
    main()
