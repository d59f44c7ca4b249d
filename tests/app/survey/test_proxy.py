"""Two servers on one PostgreSQL, behind the nginx configuration that the manual gives."""

import asyncio
import re
import ssl
import subprocess
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from rightreason.db.reading.records import Records
from rightreason.study.load import load_study
from support.servers import Server, nginx, wait_until
from support.studies import controlled_study
from support.survey.browser import chromium, free_port, new_page
from support.survey.client import Client, assert_ledgers_match, passing_labels
from support.survey.participant import fill, send, step_of, take_page, take_until, watch

MANUAL = Path(__file__).parents[3] / "docs/reference/deployment.md"


def nginx_configuration(home, port, servers):
    (site,) = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    changes = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/letsencrypt/live/study.example.org": str(home),
        ":8501 ": f":{servers[0].port} ",
        ":8511 ": f":{servers[1].port} ",
    }
    for old, new in changes.items():
        assert old in site
        site = site.replace(old, new)
    return site


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres):
    home, database, port = tmp_path_factory.mktemp("proxy"), postgres.new_database(), free_port()
    folder = controlled_study(home / "study", seconds=0.4)
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem "  # noqa: SIM905
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(),
        cwd=home,
        check=True,
        capture_output=True,
    )
    with (
        Server(folder, "--database", database) as one,
        Server(folder, "--database", database) as two,
        nginx(home, nginx_configuration(home, port, (one, two))),
    ):
        yield SimpleNamespace(
            url=f"https://127.0.0.1:{port}/agents/",
            tls=ssl.create_default_context(cafile=home / "fullchain.pem"),
            servers=(one, two),
            folder=folder,
            database=database,
            choose=passing_labels(load_study(folder)),
        )


def sockets(server):
    connections = psutil.Process(server.process.pid).net_connections()
    return sum(
        each.status == "ESTABLISHED" and each.laddr.port == server.port for each in connections
    )


def test_arms_stay_balanced_and_people_carry_on_when_their_server_dies(site):
    clients = [Client(site.url, choose=site.choose, seed=n, tls=site.tls) for n in range(18)]

    async def walk():
        for client in clients:
            await client.start()
        assert all(sockets(server) >= 3 for server in site.servers)
        await asyncio.gather(*(client.advance(5) for client in clients))
        people = asyncio.gather(*(client.finish() for client in clients))
        await asyncio.sleep(0.1)
        site.servers[0].kill()
        await asyncio.wait_for(people, 600)

    asyncio.run(walk())
    site.servers[0].start()
    assert sum(client.resends > 0 for client in clients) >= 3
    assert_ledgers_match(site.folder, clients, site.database)
    with Records.open(site.folder, site.database) as records:
        people = [person for person in records.participants() if person.status == "completed"]
    assert Counter(person.arm for person in people) == {"plain": 6, "saliency": 6, "sham": 6}
    assert len({(person.arm, person.place) for person in people}) == 18


def test_a_browser_moves_to_the_other_server_under_tls_and_a_sub_path(site):
    with chromium() as browser:
        page = new_page(browser, ignore_https_errors=True)
        page.goto(site.url.removesuffix("/"))
        take_until(page, "figcaption", choose=site.choose)
        watch(page)
        fill(page)
        wait_until(lambda: sum(map(sockets, site.servers)) == 1)
        theirs = max(site.servers, key=sockets)
        theirs.kill()
        send(page)
        take_page(page)
        assert step_of(page) == "6"
        assert page.url == site.url
    theirs.start()
