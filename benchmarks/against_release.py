"""The CPU time of `render` beside an earlier commit's, on that commit's own study file.

Run in a clone: python benchmarks/against_release.py [--commit 8d5c05b] [--template replication]
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

FOLDERS = ("analysis", "app", "db", "stimuli", "study")


def cost(*arguments: object, path: Path | None = None) -> float:
    """CPU seconds of one run of Python, with those of its workers and of ffmpeg."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, environment = used(), os.environ | ({"PYTHONPATH": str(path)} if path else {})
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return used() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="8d5c05b")
    parser.add_argument("--template", default="replication")
    options, app = parser.parse_args(), ("-m", "rightreason.app")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        (package := scratch / "rightreason").mkdir()
        (package / "__init__.py").touch()
        archive = subprocess.check_output(["git", "archive", options.commit, *FOLDERS])
        subprocess.run(["tar", "-x", "-C", package], input=archive, check=True)
        cost(*app, "init", scratch / "then", "--template", options.template, path=scratch)
        shutil.copytree(scratch / "then", scratch / "now")
        rounds = [
            (cost(*app, "check", scratch / "now"), cost("-c", "import torch")) for _ in range(5)
        ]
        check, torch = map(median, zip(*rounds, strict=True))
        print(f"check {check:.2f} s, import torch {torch:.2f} s: {check / torch:.2f}", flush=True)
        then = cost(*app, "render", scratch / "then", "--jobs=1", path=scratch)
        now = cost(*app, "render", scratch / "now", "--jobs=1")
        print(f"render {now:.0f} s, at {options.commit} {then:.0f} s: {now / then:.2f}")


if __name__ == "__main__":
    main()
