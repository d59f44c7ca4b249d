"""Server CPU for each submitted page, beside oTree with the same four questions a page.

python -m venv /tmp/otree && /tmp/otree/bin/pip install otree==6.0.15
PYTHONPATH=tests python benchmarks/survey_cpu.py --otree /tmp/otree/bin/otree
Or, as a share of what the same pages cost at another commit:
PYTHONPATH=tests python benchmarks/survey_cpu.py --against COMMIT
"""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import psutil
import requests
from render import unpack

from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest
from support.plans import make_plan
from support.servers import LAUNCHER, Server, answers, wait_until
from support.studies import replication_study
from support.survey.browser import free_port
from support.survey.client import Client, assert_ledgers_match

PEOPLE, PAGES, PAGES_PER_SECOND = 20, 10, 20
LONGER = {'id = "breakout"\n': f'id = "breakout"\ncount = {PAGES}\n'}
Submit = Callable[[], Awaitable[None]]


async def milliseconds_per_page(pid: int, people: list[Submit]) -> float:
    """People submit in turn, at a pace that neither server falls behind."""
    for submit in people:
        await submit()
    server = psutil.Process(pid)
    before = sum(server.cpu_times()[:2])
    for submit in people * PAGES:
        due = time.monotonic() + 1 / PAGES_PER_SECOND
        await submit()
        await asyncio.sleep(due - time.monotonic())
    return 1000 * (sum(server.cpu_times()[:2]) - before) / (PEOPLE * PAGES)


async def ours(server: Server) -> float:
    # What a server prepares as it starts is no page's cost.
    wait_until(lambda: psutil.Process(server.process.pid).cpu_percent(0.5) < 3)
    clients = [await Client(server.url, seed=seed).start() for seed in range(PEOPLE)]
    for client in clients:
        await client.advance(2)
    people = [lambda client=client: client.advance(1) for client in clients]
    cost = await milliseconds_per_page(server.process.pid, people)
    assert_ledgers_match(server.folder, clients)
    return cost


def otree_participant(link: str) -> Submit:
    session = requests.Session()
    session.trust_env = False
    page = session.get(link)
    fields = {"robust": 0, "cues_left": 1, "cues_right": 2, "reasons": "It follows the ball."}

    async def submit() -> None:
        nonlocal page
        before, page = page.url, session.post(page.url, fields)
        assert page.url != before and 'name="cues_left"' in page.text, page.text

    return submit


async def theirs(folder: Path, otree: Path) -> float:
    project = folder.with_name("otree")
    shutil.copytree(Path(__file__).with_name("otree_peer"), project)
    (project / "_static").mkdir()
    study = load_study(folder)
    trial = make_plan(study, load_manifest(folder), study.arm_names[0], 0).trials[0]
    questions = [
        {"text": asked.text, "options": [option.label for option in asked.options]}
        for asked in trial.asked
    ]
    (project / "page.json").write_text(json.dumps({"questions": questions, "rounds": PAGES + 2}))
    site = f"127.0.0.1:{free_port()}"
    path = f"{otree.parent}{os.pathsep}{os.environ['PATH']}"
    server = psutil.Popen(
        [otree, "prodserver", site],
        cwd=project,
        env={**os.environ, "OTREE_PRODUCTION": "1", "PATH": path},
        stdout=subprocess.DEVNULL,
    )
    try:
        wait_until(lambda: answers(f"http://{site}/api/otree_version"), 60)
        settings = {"session_config_name": "survey", "num_participants": PEOPLE}
        session = requests.post(f"http://{site}/api/sessions", json=settings).json()
        people = [otree_participant(session["session_wide_url"]) for _ in range(PEOPLE)]
        return await milliseconds_per_page(server.pid, people)
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()


async def beside_otree(scratch: Path, otree: Path) -> None:
    folder = replication_study(scratch / "study", replace=LONGER)
    with Server(folder) as server:
        mine = await ours(server)
    peer = await theirs(folder, otree)
    print(f"CPU a page: {mine:.1f} ms; oTree {peer:.1f} ms; ratio {mine / peer:.2f} (target 0.5)")


async def beside_commit(scratch: Path, commit: str) -> None:
    """The older code writes the study, so that both can serve it. They share every busy moment."""
    unpack(commit, code := scratch / "code")
    older, folder = ("env", f"PYTHONPATH={code}"), scratch / "theirs"
    make = f"import support.studies as s; s.replication_study({str(folder)!r}, replace={LONGER!r})"
    subprocess.run([*older, sys.executable, "-c", make], check=True)
    copy = shutil.copytree(folder, scratch / "ours")
    with Server(copy) as new, Server(folder, launcher=(*older, *LAUNCHER)) as old:
        now, then = await asyncio.gather(ours(new), ours(old))
    print(f"CPU a page: {now:.1f} ms; {commit} {then:.1f} ms; ratio {now / then:.2f} (target 1.1)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    peer = parser.add_mutually_exclusive_group(required=True)
    peer.add_argument("--otree", type=Path, help="oTree's command")
    peer.add_argument("--against", metavar="COMMIT")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.against:
            asyncio.run(beside_commit(Path(scratch), options.against))
        else:
            asyncio.run(beside_otree(Path(scratch), options.otree.absolute()))


if __name__ == "__main__":
    main()
