"""Who holds a place, and whose socket gives way."""

import asyncio
import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as some
from websockets.asyncio.client import connect

from rightreason.app.survey.admission import (
    ARRIVING_SECONDS,
    GRACE_SECONDS,
    QUIET_SECONDS,
    Admission,
)
from rightreason.db import overview
from rightreason.db.reading.records import Records
from support.servers import Server, fetch, wait_until
from support.studies import replication_study
from support.survey.browser import new_page
from support.survey.client import Client, request
from support.survey.participant import step_of


class Room:
    def __init__(self, capacity, sockets):
        self.now, self.hung_up = 0.0, []
        self.admission = Admission(capacity, sockets, 1000, lambda: self.now)

    def connect(self, token=None, ended=False):
        number = self.admission.connect(lambda: self.hung_up.append(number))
        if token and number is not None:
            self.admission.heard(number, token, ended)
        return number


def test_a_place_is_held_only_while_under_way():
    room = Room(capacity=1, sockets=10)
    assert room.admission.reserve() and not room.admission.reserve()
    first = room.connect("one")
    room.now += ARRIVING_SECONDS
    assert not room.admission.reserve()
    room.admission.heard(first, "one", ended=True)
    assert room.admission.reserve()
    room.connect("two")
    room.now += QUIET_SECONDS
    assert room.admission.reserve()


def test_spare_tabs_give_way_and_people_under_way_never_do():
    room = Room(capacity=2, sockets=4)
    idle = [room.connect(), room.connect("done", ended=True), room.connect("one")]
    room.connect("one")
    assert room.admission.traffic().people == 1
    assert room.connect() is None
    room.now += GRACE_SECONDS
    assert None not in [room.connect(token) for token in ("two", "three", "four")]
    assert room.hung_up == idle
    room.now += GRACE_SECONDS
    assert room.connect() is None


ACTS = some.sampled_from(["connect", "speak", "end", "leave", "wait"])


@given(some.lists(some.tuples(ACTS, some.integers(0, 5), some.sampled_from("abc")), max_size=60))
def test_the_counts_follow_any_order_of_events(events):
    room, opened, speaks_for = Room(capacity=3, sockets=3), [], {}
    for act, which, token in events:
        number = opened[which % len(opened)] if opened else None
        if act == "connect" and (new := room.connect()) is not None:
            assert not set(room.hung_up) & set(speaks_for.values())
            opened = [each for each in (*opened, new) if each not in room.hung_up]
        elif act == "wait":
            room.now += GRACE_SECONDS
        elif act != "connect" and number is not None:
            speaks_for = {name: each for name, each in speaks_for.items() if each != number}
            if act == "leave":
                opened.remove(number)
                room.admission.disconnect(number)
            else:
                room.admission.heard(number, token, ended=act == "end")
                speaks_for.pop(token, None)
                speaks_for |= {token: number} if act == "speak" else {}
        load = room.admission.traffic()
        assert (load.people, load.sockets) == (len(speaks_for), len(opened))
        assert load.sockets <= 3


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = replication_study(tmp_path_factory.mktemp("admission") / "study")
    with Server(folder, "--capacity", 2) as server:
        yield server


def test_finished_tabs_and_idle_sockets_keep_nobody_out_and_health_shows_a_crowd(server):
    async def idle_socket():
        return await connect(f"ws://127.0.0.1:{server.port}/_stcore/stream", proxy=None)

    async def walk():
        done, busy = [await Client(server.url).start() for _ in range(2)]
        assert (await Client(server.url).enter())["retry"]
        status, body = await request(server.url, "health")
        health = json.loads(body)
        assert status == 200 and health["crowded"] and health["people"] == health["capacity"] == 2
        status = partial(overview.status, server.folder)
        await asyncio.to_thread(wait_until, lambda: "asked to wait" in str(status().warnings))
        await done.ask(action="submit", step=0, fields={"consent": ["no"]})
        newcomer = Client(server.url)
        assert "token" in await newcomer.enter()

        idle = [await idle_socket() for _ in range(health["socket_limit"] - 2)]
        await asyncio.sleep(GRACE_SECONDS)
        await newcomer.start()
        await asyncio.wait_for(done.socket.wait_closed(), 60)
        latecomers = [await idle_socket() for _ in idle[:3]]
        await asyncio.wait_for(idle[2].wait_closed(), 60)
        for client in (busy, newcomer):
            await client.advance(1)
            await client.close()
        for socket in (*idle, *latecomers):
            socket.transport.abort()

    asyncio.run(walk())


def sockets(server):
    return json.load(fetch(f"{server.url}checkup"))["traffic"]["sockets"]


def arrivals(server):
    with Records.open(server.folder) as records:
        return len(records.participants())


def test_tabs_opened_at_once_are_one_person_and_hang_up_at_the_ending(server, browser):
    before = arrivals(server)
    first = new_page(browser)
    tabs, held = [first, first.context.new_page()], []
    first.context.route("**/enter", lambda route: held.append(route))
    for tab in tabs:
        tab.goto(server.url, wait_until="commit")
    wait_until(lambda: first.wait_for_timeout(50) or len(held) == 2)
    for route in held:
        route.continue_()
    assert [step_of(tab) for tab in tabs] == ["0", "0"]
    assert arrivals(server) == before + 1
    assert sockets(server) == 2
    tabs.pop().close()
    first.get_by_role("button", name="I do not agree").click()
    wait_until(lambda: sockets(server) == 0)
    first.wait_for_timeout(1000)
    assert first.locator(".code code").is_visible()
    assert sockets(server) == 0
    first.context.close()
