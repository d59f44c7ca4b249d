"""What assigning, saving and resuming cost with 100,000 stored participants, beside 100.

PYTHONPATH=tests python benchmarks/storage.py [--postgres]

Every stored participant has finished a study of six pairs, bar three in ten who dropped out.
The two databases take turns, so that both meet the same load on the machine.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from rightreason.db.connection.database import Database
from rightreason.db.fieldwork import Fieldwork
from rightreason.db.fieldwork.visits import Visit
from support.fieldwork import field_of, good_answers, walk
from support.postgres import postgres_server
from support.studies import controlled_study
from support.survey.crowds import multiply

SEEDED, MEASURED = 100, 30


def populate(folder: Path, url: str | None, people: int) -> None:
    with Database.open(folder, url, bulk=True) as database:
        field = field_of(database, target=None, max_arrivals=10**7)
        for number in range(SEEDED):
            last = 20 if number % 10 < 3 else None
            visit = walk(field, field.arrive(), until=lambda at, last=last: at.position == last)
            field.abandon(visit.token)
    multiply(folder, people // SEEDED, url)
    with Database.open(folder, url) as database, database.writing() as connection:
        if url:
            connection.exec_driver_sql("ANALYZE")


def take_part(field: Fieldwork, name: str, times: dict[str, list[tuple[float, float]]]) -> None:
    def lap(start: tuple[float, float]) -> tuple[float, float]:
        return time.perf_counter() - start[0], time.process_time() - start[1]

    start = lap((0, 0))
    visit = field.arrive(name)
    times["arrive"].append(lap(start))
    while isinstance(visit, Visit) and visit.page:
        before, answers, start = visit, good_answers(visit.page), lap((0, 0))
        visit = field.submit(before.token, before.step, answers).visit
        times["assign" if visit.arm != before.arm else "save"].append(lap(start))
        start = lap((0, 0))
        field.resume(before.token)
        times["resume"].append(lap(start))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(postgres_server(fsync=True)) if options.postgres else None
        fields = {}
        for people in (SEEDED, options.people):
            folder, url = controlled_study(root / str(people)), server and server.new_database()
            populate(folder, url, people)
            database = stack.enter_context(Database.open(folder, url))
            fields[people] = field_of(database, target=10**6, max_arrivals=10**7)
            if database.file:
                print(f"{people:,} people: {database.file.stat().st_size / 1e6:,.1f} MB")
        times = {people: defaultdict(list) for people in fields}
        for number in range(MEASURED):
            for people, field in fields.items():
                take_part(field, f"newcomer-{number}", times[people])
    print(f"| Call | ms with {SEEDED} (CPU) | ms with {options.people:,} (CPU) | Ratio |")
    for call in ("arrive", "assign", "save", "resume"):
        small, large = (
            [1000 * median(column) for column in zip(*each[call], strict=True)]
            for each in times.values()
        )
        cells = [f"{wall:.2f} ({cpu:.2f})" for wall, cpu in (small, large)]
        print(f"| {call} | {' | '.join(cells)} | {large[0] / small[0]:.2f} |")


if __name__ == "__main__":
    main()
