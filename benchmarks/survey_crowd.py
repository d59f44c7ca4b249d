"""Many participants at once on a study of six pairs: plain `serve`, then the deployed set-up.

PYTHONPATH=tests python benchmarks/survey_crowd.py --people 1000

Each arrives within the first 20 seconds, loads the scripts, sends a page every 10 seconds, and
downloads every clip. The deployed set-up has TLS, and plain `serve` has none. The bots run on the
same machine, so the table gives their CPU too.
"""

import argparse
import asyncio
import gc
import json
import random
import re
import resource
import ssl
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from rightreason.app.survey.assets import streamlit_script
from rightreason.study.load import load_study
from support.deployments import service
from support.servers import Server, wait_until
from support.studies import controlled_study, fill_gaps
from support.survey.client import BROKEN, Client, assert_ledgers_match, passing_labels

ARRIVAL_SECONDS, PAGE_SECONDS = 20, 10
# The test pattern compresses well: this makes 170 KB, between a plain and an overlaid clip.
CLIP_SECONDS = 60
KEPT_BYTES = 2048


class Connection(asyncio.BufferedProtocol):
    """Kept open, as a browser's is. Of a long reply it only counts the bytes, to stay cheap."""

    buffer = bytearray(2**18)

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport, self.done = transport, None

    def ask(self, request: str) -> asyncio.Future[bytes]:
        self.start, self.received = b"", 0
        self.done = asyncio.get_running_loop().create_future()
        self.transport.write(request.encode())
        return self.done

    def get_buffer(self, _: int) -> memoryview:
        return memoryview(self.buffer)

    def buffer_updated(self, count: int) -> None:
        if len(self.start) < KEPT_BYTES:
            self.start += self.buffer[: min(count, KEPT_BYTES)]
        self.received += count
        head, blank, body = self.start.partition(b"\r\n\r\n")
        if blank:
            assert head.split()[1] == b"200", head
            length = int(re.search(rb"(?i)content-length: (\d+)", head)[1])
            if self.received == len(head + blank) + length:
                self.done.set_result(body)

    def connection_lost(self, error: Exception | None) -> None:
        if self.done and not self.done.done():
            self.done.set_exception(ConnectionResetError(error))


class Person(Client):
    connection = None

    async def fetch(self, path: str, method: str = "GET") -> bytes:
        site = urlsplit(self.url)
        request = f"{method} /{path} HTTP/1.1\r\nHost: {site.netloc}\r\n"
        request += "Accept-Encoding: gzip\r\nContent-Length: 0\r\n\r\n"
        if self.connection and not self.connection.transport.is_closing():
            # If the server has just closed an idle connection, a browser asks again too.
            with suppress(ConnectionResetError):
                return await self.connection.ask(request)
        _, self.connection = await asyncio.get_running_loop().create_connection(
            Connection, site.hostname, site.port, ssl=self.tls
        )
        return await self.connection.ask(request)

    async def enter(self) -> dict[str, str]:
        reply = json.loads(await self.fetch("enter", "POST"))
        self.token = reply.get("token")
        return reply


class Crowd:
    def __init__(
        self, url: str, tls: ssl.SSLContext | None, folder: Path, people: int, pages: int
    ) -> None:
        choose = passing_labels(load_study(folder))
        self.people = [Person(url, choose=choose, seed=seed, tls=tls) for seed in range(people)]
        self.pages = pages
        self.entries: list[float] = []
        self.waits: list[float] = []
        self.errors = 0

    async def take_part(self, person: Person, start: float) -> None:
        person.heard, cached = None, set()
        arrived = start + random.Random(person.random.random()).uniform(0, ARRIVAL_SECONDS)
        await asyncio.sleep(arrived - time.monotonic())
        try:
            await person.fetch("")
            await person.fetch(streamlit_script())
            await person.start()
            self.entries.append(time.monotonic() - arrived)
            for page in range(1, self.pages + 1):
                shown = re.findall(r'data-clip="([^"]+)"', person.view["html"])
                for clip in {*shown, *person.view["preload"]} - cached:
                    await person.fetch(f"clips/{clip}")
                    cached.add(clip)
                # Timed from when the page was due, so that falling behind cannot hide a wait.
                due = arrived + page * PAGE_SECONDS
                await asyncio.sleep(due - time.monotonic())
                await person.advance(1)
                self.waits.append(time.monotonic() - due)
        except (AssertionError, *BROKEN) as error:
            self.errors += 1
            print(repr(error), file=sys.stderr)


def cpu_seconds(processes: list[psutil.Process]) -> Counter[str]:
    seconds = Counter({"bots": time.process_time()})
    for each in processes:
        seconds["caddy" if each.name() == "caddy" else "python"] += sum(each.cpu_times()[:2])
    machine = psutil.cpu_times()
    seconds["others"] = machine.user + machine.nice + machine.system - seconds.total()
    return seconds


async def measure(label: str, crowd: Crowd, server: psutil.Process, folder: Path) -> float:
    """Prints a row of the table, and returns the 95th percentile of the wait."""
    processes = [server, *server.children()]
    # As in the field, the server has finished starting before the first person arrives.
    wait_until(lambda: all(each.cpu_percent(0.3) < 5 for each in processes))
    before, start = cpu_seconds(processes), time.monotonic()
    await asyncio.gather(*(crowd.take_part(person, start) for person in crowd.people))
    used = cpu_seconds(processes)
    used.subtract(before)
    memory = sum(each.memory_info().rss for each in processes)
    assert_ledgers_match(folder, crowd.people)
    for person in crowd.people:
        await person.close()
        if person.connection:
            person.connection.transport.abort()
    cuts = statistics.quantiles(crowd.waits, n=100)
    entry = statistics.quantiles(crowd.entries, n=100)[94]
    cpu = " / ".join(f"{used[name]:.0f}" for name in ("python", "caddy", "bots", "others"))
    print(
        f"| {label} | {len(crowd.people)} | {len(crowd.waits)} | {cuts[49]:.3f} | {cuts[94]:.3f} "
        f"| {entry:.3f} | {cpu} | {memory / 1e6:.0f} | {crowd.errors} |",
        flush=True,
    )
    return cuts[94]


def compare(scratch: Path, people: int, pages: int) -> None:
    roomy = {"target = 180": "target = 100_000"}
    folder = fill_gaps(controlled_study(scratch / "study", replace=roomy, seconds=CLIP_SECONDS))
    with Server(folder, "--capacity", people) as server:
        crowd = Crowd(server.url, None, folder, people, pages)
        plain = asyncio.run(measure("serve", crowd, psutil.Process(server.process.pid), folder))
    with service(folder, scratch / "server") as (process, url, tls):
        # Checking the certificate is the browser's work, and would take the server's cores.
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        crowd = Crowd(url, tls, folder, people, pages)
        deployed = asyncio.run(measure("deployed", crowd, process, scratch / "server/study"))
    print(f"Every ledger equals the database. p95, deployed to serve: {deployed / plain:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[1000])
    parser.add_argument("--pages", type=int, default=8, help="pages a person, at most 30")
    options = parser.parse_args()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # A pause of the bots' collector would count against the server.
    gc.disable()
    print(
        "| Set-up | People | Pages | Median s | p95 s | First page p95 s "
        "| CPU s: Python / Caddy / bots / others | MB | Errors |"
    )
    for people in options.people:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(scratch), people, options.pages)


if __name__ == "__main__":
    main()
