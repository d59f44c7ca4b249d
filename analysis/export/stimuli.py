"""A study's clips, and who sees which, for fielding it in another survey tool."""

import json
import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from rightreason.analysis.tables import write_csv
from rightreason.study.base import shuffled
from rightreason.study.errors import UserError
from rightreason.study.load import load_study
from rightreason.study.manifest import CLIPS, Manifest, Rendered, load_manifest, verify_clips
from rightreason.study.plan.itinerary import trial_legend, trial_text
from rightreason.study.spec.study import Study
from rightreason.study.spec.trials import Trial

SHEET, KEY = "stimuli.csv", "key.csv"


def export_stimuli(folder: Path | str, out: Path | str) -> pd.DataFrame:
    """Write the clips and a sheet of what each arm sees in each trial, for another survey tool.

    The sheet and the clips' names do not give the key away: it goes into `key.csv` alone.

    Args:
        folder: The study's folder, once it is rendered.
        out: The folder to write to.

    Returns:
        The sheet, with a row for each stimulus of each trial, in each arm and view.

    Example:
        >>> "file" in rightreason.export_stimuli("my-study", "stimuli-export")
        True
    """
    folder, out = Path(folder), Path(out)
    study, manifest = load_study(folder), load_manifest(folder)
    verify_clips(folder, manifest, study)
    if (out / CLIPS).resolve() == (folder / CLIPS).resolve():
        raise UserError(f"{out} holds the study's own clips. Name another folder with --out.")
    sheet = pd.DataFrame(_sheet(study, manifest))
    (out / CLIPS).mkdir(parents=True, exist_ok=True)
    for name in {*sheet["file"].dropna(), *sheet["next_file"].dropna()}:
        shutil.copyfile(folder / CLIPS / name, out / CLIPS / name)
    write_csv(out / SHEET, sheet)
    write_csv(out / KEY, pd.DataFrame(_key(study, manifest, set(sheet["trial"]))))
    return sheet


def _placed(study: Study, manifest: Manifest, trial: Trial, name: str) -> list[Rendered]:
    """The manifest's own order follows the roles, and so would tell the key."""
    stimuli = manifest.trials[name].stimuli
    return shuffled(stimuli, study.seed, "exported", name) if trial.balance else list(stimuli)


def _sheet(study: Study, manifest: Manifest) -> Iterator[dict[str, Any]]:
    for arm, block in product(study.arm_names, study.blocks):
        trials = [(name, trial) for trial in study.trials_in(block, arm) for name in trial.ids]
        pages = [
            (number, step, view)
            for number, step in study.steps_in(block, arm).items()
            for view in dict.fromkeys(block.views_in(step, arm)) or [None]
        ]
        for (name, trial), (number, step, view) in product(trials, pages):
            asked = [each for each in step.questions if study.question(each).is_for(arm)]
            entry = manifest.trials[name]
            for position, stimulus in enumerate(_placed(study, manifest, trial, name), start=1):
                row = {
                    **{"arm": arm, "block": block.name, "practice": block.practice},
                    **{"trial": name, "view": view, "position": position},
                    "file": stimulus.clips[view] if view else None,
                    "next_file": stimulus.next_clip if block.feedback else None,
                    "caption": stimulus.captions.get(view or ""),
                    "legend": view and trial_legend(study, manifest, entry, view, block),
                    "text": trial_text(study, trial, entry, arm, step),
                    "questions": " ".join(asked),
                    **({"step": number} if block.steps else {}),
                }
                tests = stimulus.situations.items() if step.shows else ()
                by_test = [row | {"if_chosen": test, "file": file} for test, file in tests]
                yield from by_test or [row]


def _key(study: Study, manifest: Manifest, shown: set[str]) -> Iterator[dict[str, Any]]:
    for trial in study.trials:
        for name in filter(shown.__contains__, trial.ids):
            entry = manifest.trials[name]
            keys = entry.keys | trial.keys
            for position, stimulus in enumerate(_placed(study, manifest, trial, name), start=1):
                yield {
                    **{"trial": name, "position": position, "role": stimulus.role},
                    **{"agent": stimulus.agent, "null_trial": entry.null, "key": entry.key},
                    "keys": json.dumps(keys, ensure_ascii=False) if keys else None,
                    **{name: entry.facts.get(name) for name in trial.exported_facts},
                }
