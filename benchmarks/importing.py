"""The time to import a study's people, beside the time to export them.

python benchmarks/importing.py [PARTICIPANTS]

The study is tests/support/six_pairs.toml. Its people come from a wide table with random answers to
the judgement and the confidence of every trial, and a time for each. Their export is then imported
into a second study.
"""

import csv
import json
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from rightreason.analysis.export import export
from rightreason.app.importing import import_answers
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest


def write_table(folder: Path, people: int) -> int:
    """Write wide.csv and map.toml, and return how many answers a person gives."""
    study, manifest, random = load_study(folder), load_manifest(folder), Random(1)
    [judgement], [confidence] = map(study.with_role, ("judgement", "confidence"))
    lines, offered = ['participant = "id"', 'arm = "{arm}"'], {"arm": study.arm_names}
    for block in (block for block in study.blocks if not block.practice):
        for trial in (name for each in study.trials_in(block) for name in each.ids):
            page = {"block": block.name, "trial": trial, "seconds": f"{block.name} {trial} time"}
            offered[page["seconds"]] = [tenths / 10 for tenths in range(50, 900)]
            roles = [each.role for each in manifest.trials[trial].stimuli]
            for question, values in ((judgement, roles), (confidence, confidence.points)):
                offered[column := f"{block.name} {trial} {question.id}"] = values
                entry = page | {"question": question.id, "column": column}
                lines += ["[[answers]]", *(f"{k} = {json.dumps(v)}" for k, v in entry.items())]
    (folder / "map.toml").write_text("\n".join(lines), encoding="utf-8")
    with (folder / "wide.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["id", *offered])
        table.writerows([at, *map(random.choice, offered.values())] for at in range(people))
    return lines.count("[[answers]]")


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support.studies import controlled_study

    people = int(sys.argv[1]) if sys.argv[1:] else 20_000
    with tempfile.TemporaryDirectory() as scratch:
        first, second = (controlled_study(Path(scratch) / name) for name in ("first", "second"))
        print(f"{people:,} people with {write_table(first, people)} answers each")
        steps = {
            "import, by a map": (import_answers, first, first / "wide.csv", first / "map.toml"),
            "export": (export, first, first / "export"),
            "import of that export": (import_answers, second, first / "export"),
        }
        seconds = {}
        for name, (function, *arguments) in steps.items():
            began = time.process_time()
            function(*arguments)
            seconds[name] = time.process_time() - began
    print("| Step | CPU s | Ratio to `export` |\n|---|---|---|")
    for name, spent in seconds.items():
        print(f"| {name} | {spent:.1f} | {spent / seconds['export']:.2f} |")


if __name__ == "__main__":
    main()
