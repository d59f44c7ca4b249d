"""`render_study`: from study.toml to clips, a manifest and a contact sheet."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rightreason.stimuli.devices import check_device
from rightreason.stimuli.render.agent_trials import AgentTrials
from rightreason.stimuli.render.check import check_study, run_own_agents
from rightreason.stimuli.render.clip_folder import ClipFolder
from rightreason.stimuli.render.contact_sheet import write_contact_sheet
from rightreason.stimuli.render.edit_trials import telling_edits
from rightreason.stimuli.render.filming import film_device_clip
from rightreason.stimuli.render.giveaways import giveaways, warnings
from rightreason.stimuli.render.own_trials import own_files, unequal_files
from rightreason.stimuli.tasks.cache import TaskCache
from rightreason.stimuli.tasks.workers import workers
from rightreason.study.checks.problem import refuse
from rightreason.study.load import STUDY_FILE
from rightreason.study.manifest import Manifest, save_manifest
from rightreason.study.progress import Progress, silent
from rightreason.study.spec.stimuli import MERITS
from rightreason.study.spec.study import Study

CONTACT_SHEET = "contact-sheet.png"
CACHE = ".render"


class RenderResult(NamedTuple):
    manifest: Manifest
    contact_sheet: Path
    made: int
    """Clips that this call wrote."""
    kept: int
    """Clips that were current."""
    warnings: list[str]


def render_study(
    folder: Path,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> RenderResult:
    """Make the clips of the study in this folder.

    Finished work is kept, so a second call resumes. The manifest is replaced only at the end.

    Args:
        folder: The study's folder.
        jobs: Worker processes.
        scheduler: A Dask scheduler's address.
        device: The torch device.
        progress: Called with `(task, done, total)`.

    Returns:
        The `manifest`, the `contact_sheet`, how many clips were `made` and `kept`, and `warnings`.

    Example:
        >>> rightreason.render_study("picture-study").contact_sheet.name
        'contact-sheet.png'
    """
    folder = Path(folder)
    study, problems, _, players = check_study(folder)
    refuse(folder / STUDY_FILE, problems)
    assert study is not None
    refuse(folder / STUDY_FILE, run_own_agents(folder, study, players))
    if scheduler is None:  # A cluster may have devices that this machine lacks.
        check_device(device)

    clips, here = ClipFolder(folder), TaskCache(folder / CACHE, progress=progress)
    own = own_files(study, folder, here, clips)
    with workers(jobs, scheduler) as run:
        agents = AgentTrials(study, folder, replace(here, run=run), players)
        keys = own.trials | agents.render(clips, device)
    test_clip = clips.add(replace(here, progress=silent).result("", film_device_clip))

    trials = {name: keys[name] for trial in study.trials for name in trial.ids if name in keys}
    manifest = Manifest(
        stimulus_version=study.stimulus_version,
        trials=trials,
        clips=dict(sorted(clips.clips.items())),
        device_clip=test_clip,
        text_files=own.text_files,
        measurements=agents.measurements,
        cue_shares=agents.cue_shares,
        giveaways=giveaways(trials, clips.clips, clips.size_of),
    )
    write_contact_sheet(folder / CONTACT_SHEET, manifest, clips.stills)
    save_manifest(folder, manifest)
    kinds = {each.kind for each in agents.measurements.values()}
    by_score = bool(kinds) and kinds <= set(MERITS)
    notes = [
        *own.notes,
        *unequal_files(trials, manifest.clips),
        *warnings(manifest.giveaways, by_score),
    ]
    notes += [*telling_edits(trials), *_too_dim(study, manifest)]
    made = len(clips.written)
    return RenderResult(manifest, folder / CONTACT_SHEET, made, len(manifest.clips) - made, notes)


def _too_dim(study: Study, manifest: Manifest) -> Iterator[str]:
    """A map that is zero nearly everywhere reaches no set brightness, whatever its scale."""
    reached: dict[str, list[float]] = {}
    for clip in manifest.clips.values():
        if clip.overlay and clip.overlay.kind == "saliency":
            reached.setdefault(clip.overlay.method, []).append(clip.overlay.brightness or 0)
    for method, values in reached.items():
        mean = sum(values) / len(values)
        if mean < 0.85 * (study.clips.brightness or 0):
            yield f"{method} reaches a brightness of only {mean:.2g}. Lower clips.brightness."
        elif not mean:
            yield f"{method} draws nothing: all its scores are zero."
