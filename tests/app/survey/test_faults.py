"""An answer that a participant saw accepted is stored exactly once, whatever breaks."""

import asyncio
import os
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import psycopg
import pytest

from rightreason.db.reading.records import Records
from support.crashes import crash_under_load
from support.servers import LAUNCHER, Server, fetch, full_disk, wait_until
from support.studies import replication_study
from support.survey.client import Client, assert_ledgers_match

ROOMY = {"target = 110": "target = 10_000"}


def run(walk):
    return asyncio.run(asyncio.wait_for(walk, 240))


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request, tmp_path_factory):
    folder = replication_study(tmp_path_factory.mktemp("faults") / "study", replace=ROOMY)
    url = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None
    with Server(folder, *(("--database", url) if url else ())) as server:
        server.database = url
        yield server


def only(kind):
    return pytest.mark.parametrize("server", [kind], indirect=True)


async def at_first_trial(server, **options):
    client = await Client(server.url, **options).start()
    await client.advance(2)
    return client


def check(server, *clients):
    assert_ledgers_match(server.folder, clients, server.database)


def test_kill_9_under_load(server):
    clients = run(crash_under_load(server, kills=3))
    assert all(len(client.ledger) == 5 for client in clients)
    assert sum(client.resends for client in clients) >= 3
    check(server, *clients)


def test_two_tabs_that_race_store_one_answer(server):
    async def walk():
        first = await at_first_trial(server)
        second = await Client(server.url, token=first.token, seed=1).start()
        for step in (2, 3):
            replies = await asyncio.gather(first.submit(), second.submit())
            assert sorted(reply["status"] for reply in replies) == ["stale", "stored"]
            if replies[1]["status"] == "stored":
                first.ledger[step] = second.ledger[step]
        await first.finish()
        return first

    check(server, run(walk()))


def test_repeated_replayed_and_early_submissions_store_nothing(server):
    async def walk():
        client = await at_first_trial(server)
        message, entry = client.fill()
        for _ in range(3):
            await client.post(**message)
        client.note(await client.ask(**message), entry)
        other, _ = client.fill()
        for step in (-1, 0, 2, 4, 10**30):
            reply = await client.ask(**other | {"step": step})
            assert (reply["status"], reply["step"]) == ("stale", 3)
        await client.finish()
        await client.connect()
        again = await client.ask(**message)
        assert again["ended"] and again["step"] == client.view["step"]
        assert "The first answers were kept" in again["html"]
        return client

    check(server, run(walk()))


def test_a_connection_that_drops_before_or_after_the_commit(server):
    async def walk():
        client = await Client(server.url).start()
        for delay in (0, 0.001, 0.005, 0.02, 0.5):
            message, entry = client.fill()
            await client.post(**message)
            await asyncio.sleep(delay)
            await client.close()
            client.note(await client.persist(**message), entry)
        assert client.finished
        return client

    check(server, run(walk()))


def survives(server, fault, cause):
    """On a trial, and on the page before the code: nothing is accepted until the fault has gone."""

    async def walk():
        answering, finishing = await at_first_trial(server), await at_first_trial(server)
        await finishing.advance(2)
        with fault:
            replies = await asyncio.gather(
                answering.submit(),
                finishing.submit(),
                Client(server.url).enter(),
                asyncio.to_thread(wait_until, lambda: fetch(f"{server.url}health").status == 503),
            )
            assert [reply.get("status") for reply in replies[:2]] == ["fault", "fault"]
            assert "Your code" not in str(replies) and replies[2]["retry"]
        await asyncio.gather(answering.finish(), finishing.finish())
        assert "Your code" in finishing.view["html"]
        return answering, finishing

    check(server, *run(walk()))
    assert cause in server.output
    with Records.open(server.folder, server.database) as records:
        assert any(cause in event.details["reason"] for event in records.log("fault"))
    wait_until(lambda: fetch(f"{server.url}health").status == 200)


@only("sqlite")
def test_a_full_disk(server):
    survives(server, full_disk(server), "free space")


@only("sqlite")
def test_a_locked_database(server):
    @contextmanager
    def locked():
        with closing(sqlite3.connect(server.folder / "responses.db", timeout=60)) as other:
            other.execute("BEGIN EXCLUSIVE")
            yield

    survives(server, locked(), "holds the database locked")


@only("postgresql")
def test_a_database_server_that_crashes(server, postgres):
    @contextmanager
    def down():
        postgres.stop("immediate")
        try:
            yield
        finally:
            postgres.start()

    survives(server, down(), "cannot be reached")


@only("postgresql")
def test_a_database_server_that_restarts_under_load(server, postgres):
    async def walk():
        clients = [await Client(server.url, seed=seed).start() for seed in range(20)]
        people = asyncio.gather(*(client.finish(pause=0.2) for client in clients))
        await asyncio.sleep(0.3)
        await asyncio.to_thread(postgres.restart, "immediate")
        await people
        return clients

    check(server, *run(walk()))


@only("postgresql")
def test_a_database_that_turns_read_only(server):
    def set_read_only(value):
        with psycopg.connect(server.database, autocommit=True) as connection:
            connection.execute("SET default_transaction_read_only = off")
            connection.execute(f"ALTER ROLE study SET default_transaction_read_only = {value}")
            sessions = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
            connection.execute(f"{sessions} WHERE usename = user AND pid <> pg_backend_pid()")

    @contextmanager
    def read_only():
        set_read_only("on")
        try:
            yield
        finally:
            set_read_only("off")

    survives(server, read_only(), "cannot be written")


@only("sqlite")
def test_a_folder_that_is_read_only_at_a_restart(server):
    # Root ignores permissions unless it gives up that right.
    humble = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    paths = [server.folder, *server.folder.glob("responses.db*")]

    async def walk():
        client = await at_first_trial(server)
        server.kill()
        finishing = asyncio.create_task(client.finish())
        for path in paths:
            path.chmod(0o555)
        try:
            command = [*humble, *LAUNCHER, "serve", server.folder, "--port", str(server.port)]
            refusal = await asyncio.to_thread(
                subprocess.run, command, capture_output=True, text=True, timeout=200
            )
        finally:
            for path in server.folder, *server.folder.glob("responses.db*"):
                path.chmod(0o755)
            server.start()
        assert refusal.returncode == 1 and "Check the permissions" in refusal.stderr
        assert len(client.ledger) == 2
        await finishing
        return client

    check(server, run(walk()))
