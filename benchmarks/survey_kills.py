"""kill -9 at random moments under load. Every ledger must then equal the database.

PYTHONPATH=tests python benchmarks/survey_kills.py [--kills 200]

Prints a dot for each kill.
"""

import argparse
import asyncio
import multiprocessing
import sys
import tempfile
from pathlib import Path

from rightreason.app.survey.server import serve
from support.crashes import crash_under_load
from support.servers import answers, wait_until
from support.studies import controlled_study
from support.survey.browser import free_port
from support.survey.client import stored_ledgers

PRELOADED = [serve.__module__, "support.survey.browser", "support.crashes", "support.studies"]


class ForkedServer:
    """The real server, forked with its libraries loaded: importing them is most of a restart."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(PRELOADED)

    def start(self) -> None:
        settings = {"folder": self.folder, "port": self.port, "announce": str}
        self.process = self.context.Process(target=serve, kwargs=settings, daemon=True)
        self.process.start()
        wait_until(lambda: answers(f"{self.url}_stcore/health"))

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        print(".", end="", file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    kills = parser.parse_args().kills
    with tempfile.TemporaryDirectory() as scratch:
        roomy = {"target = 180": "target = 100_000"}
        folder = controlled_study(Path(scratch) / "study", replace=roomy)
        server = ForkedServer(folder)
        server.start()
        clients = asyncio.run(crash_under_load(server, kills))
        server.kill()
        stored = stored_ledgers(folder, clients)
    wrong = sum(ledger != client.ledger for ledger, client in zip(stored, clients, strict=True))
    print(
        f"{kills} kills, {len(clients)} participants, "
        f"{sum(len(client.ledger) for client in clients)} pages accepted, "
        f"{sum(client.unconfirmed for client in clients)} of them committed just before a kill "
        f"and sent again; {wrong} ledgers differ from the database"
    )
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
