"""A finished example: the paper's study, with its clips and a report on simulated people."""

from pathlib import Path

from rightreason.analysis.analyze import analyze
from rightreason.app.field.simulation import simulate
from rightreason.stimuli.render.pipeline import render_study
from rightreason.study.progress import Progress, silent
from rightreason.study.templates import init_study

# As in Greydanus et al. 2018: 31 people, of whom 11 were right without saliency and 18 with it.
PARTICIPANTS = 31
EFFECT = 7 / 31


def build_demo(folder: Path | str, *, jobs: int = 1, progress: Progress = silent) -> Path:
    """Run `init`, `render`, `simulate` and `analyze`, and return the report's path.

    Args:
        folder: A new or an empty folder.
        jobs: Worker processes.
        progress: Called with `(task, done, total)`.

    Returns:
        The path of the report on simulated participants.

    Example:
        >>> rightreason.build_demo("my-demo").name
        'report.html'
    """
    folder = Path(folder)
    init_study(folder, "replication")
    render_study(folder, jobs=jobs, progress=progress)
    simulate(folder, PARTICIPANTS, seed=0, effect=EFFECT, progress=progress)
    analyze(folder, folder / "simulated-report", simulated=True, progress=progress)
    return folder / "simulated-report" / "report.html"
