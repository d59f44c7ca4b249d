"""Time and memory of `analyze` as the study grows, beside merely reading and parsing its rows.

python benchmarks/analysis_scale.py [PARTICIPANTS...]

The study is tests/support/six_pairs.toml, with 24 trials a person. Its database holds copies of 100
simulated participants. Peak memory is read from `resource`, so this needs Linux.
"""

import json
import resource
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

from rightreason.analysis.analyze import analyze
from rightreason.app.field.simulation import simulate

ORIGINALS = 100


def grow(path: Path, start: int, end: int) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        last = f"SIM{ORIGINALS:06}"
        for table, key in (("participants", "id"), ("submissions", "participant")):
            renamed = f"printf('SIM%06d', substr({key}, 4) + :shift)"
            changed = {key: renamed, "token": "token || :shift", "number": "number + :shift"}
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(changed.get(name, name) for name in columns)
            database.executemany(
                f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {key} <= '{last}'",
                [{"shift": shift} for shift in range(start, end, ORIGINALS)],
            )


def measure(folder: Path) -> tuple[int, float, float, float]:
    began = time.process_time()
    with closing(sqlite3.connect(folder / "responses.db")) as database:
        for row in database.execute("SELECT page, answers, meanings, * FROM submissions"):
            json.loads(row[0]), json.loads(row[1]), json.loads(row[2])
    parsed = time.process_time()
    results = analyze(folder, folder / "report", simulated=True)
    seconds = time.process_time() - parsed
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return results.summary["screening"]["arrived"], seconds, parsed - began, peak


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support.studies import controlled_study

    sizes = sorted(map(int, sys.argv[1:])) or [1_000, 10_000, 100_000]
    print("| Participants | `analyze`, CPU s | Bare read, CPU s | Ratio | Peak memory, MB |")
    print("|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = controlled_study(Path(scratch) / "study")
        simulate(folder, ORIGINALS, effect=0.15)
        for start, end in zip([ORIGINALS, *sizes], sizes, strict=False):
            grow(folder / "responses.db", start, end)
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                people, ours, peer, peak = fresh.submit(measure, folder).result()
            cells = (
                f"{people:,}",
                f"{ours:.1f}",
                f"{peer:.1f}",
                f"{ours / peer:.1f}",
                f"{peak:.0f}",
            )
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
