"""What the survey's port gives away, and what it refuses."""

import asyncio
import json
import re
import sys

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from rightreason.db.reading.records import Records
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest
from support.servers import Server, fetch
from support.studies import controlled_study
from support.survey.client import WATCHED, Client, assert_ledgers_match, passing_labels

# The real command, with Streamlit's look-ups of this machine's address replaced by a tell-tale.
WATCHED_LAUNCHER = """
import sys
from streamlit import net_util
net_util.get_external_ip = net_util.get_internal_ip = lambda: print("LOOKED UP", flush=True)
sys.addaudithook(lambda event, values: event == "import" and values[0].partition(".")[0] in
    ("torch", "scipy", "statsmodels", "pandas") and print("IMPORTED", values[0], flush=True))
from rightreason.app.cli.main import main
main()
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = controlled_study(tmp_path_factory.mktemp("exposure") / "study")
    (folder / "contact-sheet.png").write_bytes(b"the answer key, in pictures")
    (folder / "clips" / "notes.mp4").write_bytes(b"in no manifest")
    with Server(folder, launcher=(sys.executable, "-c", WATCHED_LAUNCHER)) as server:
        yield server
        assert "LOOKED UP" not in server.output and "IMPORTED" not in server.output


def client_of(server, **options):
    return Client(server.url, choose=passing_labels(load_study(server.folder)), **options)


async def at_first_trial(server):
    client = await client_of(server).start()
    await client.advance(4)
    return client


FILES = ["manifest.json", "responses.db", "study.toml", "contact-sheet.png", "notes.mp4"]
FOLDERS = ["", "clips/", "clips/../", "clips/..%2f", "static/", "assets/", "app/static/", "media/"]
PATHS = [
    *("clips", "clips/", "monitor", "preview", "pages/monitor", "static/js/../../../config.py"),
    *("_stcore/metrics", "_stcore/script-health-check", "_stcore/health/", "_stcore/upload_file"),
    *("_stcore/agent/openapi.json", "_stcore/agent/interact", "_stcore/agent/mcp", "auth/login"),
    *("_stcore/bidi-components/survey/", "component/survey/", "_stcore/health/../metrics"),
]


def test_nothing_but_the_survey_can_be_fetched(server):
    for path in [*PATHS, *(folder + name for folder in FOLDERS for name in FILES)]:
        assert fetch(server.url + path).status == 404, path
        assert fetch(server.url + path, b"{}").status in (404, 405), path


def test_nothing_that_a_participant_receives_gives_the_key_away(server):
    study, manifest = load_study(server.folder), load_manifest(server.folder)
    clients = [client_of(server, seed=seed) for seed in range(3)]
    for client in clients:
        asyncio.run(client.finish())
    heard = b"".join(frame for client in clients for frame in client.heard).decode("latin-1")
    heard += fetch(server.url).read().decode()
    # The debrief tells all, as it should, but only after the last judgement.
    for paragraph in re.findall(r"About this study.*?<form", heard, re.DOTALL):
        heard = heard.replace(paragraph, "")
    secrets = {"overfit", "control", "sham", "saliency", "attention", "comprehension", "correct"}
    secrets |= {*manifest.trials, *(agent for pair in study.pairs for agent in pair.agents)}
    assert [word for word in secrets if word in heard.casefold()] == []
    assert str(server.folder) not in heard
    assert len(set(re.findall(r"[0-9a-f]{16}\.mp4", heard))) > 24


def test_clips_have_ranges_and_no_telling_headers(server):
    replies = [fetch(f"{server.url}clips/{name}") for name in load_manifest(server.folder).clips]
    assert {reply.headers["last-modified"] for reply in replies} == {
        "Sat, 01 Jan 2000 00:00:00 GMT"
    }
    part = fetch(replies[0].url, headers={"Range": "bytes=4-11"})
    assert (part.status, part.read()) == (206, replies[0].read()[4:12])
    assert part.headers["content-type"] == "video/mp4"
    assert part.headers["last-modified"] == replies[0].headers["last-modified"]


def test_the_page_may_load_nothing_from_elsewhere(server):
    headers = fetch(server.url).headers
    assert headers["content-security-policy"].startswith("default-src 'self';")
    assert "set-cookie" not in headers


def test_another_site_cannot_enter_or_connect(server):
    foreign = "http://elsewhere.invalid"
    assert fetch(f"{server.url}enter", b"", {"Origin": foreign}).status == 403

    async def attempt():
        await connect(f"ws://127.0.0.1:{server.port}/_stcore/stream", origin=foreign, proxy=None)

    with pytest.raises(InvalidStatus):
        asyncio.run(attempt())
    assert "LOOKED UP" not in server.output


def test_opening_the_link_without_running_the_page_enrols_nobody(server):
    with Records.open(server.folder) as records:
        before = len(records.participants())
    fetch(server.url)
    assert fetch(f"{server.url}enter").status == 405
    with Records.open(server.folder) as records:
        assert len(records.participants()) == before


def test_only_the_whole_token_reaches_a_participant(server):
    async def walk():
        person, stranger = await at_first_trial(server), await client_of(server).start()
        with Records.open(server.folder) as records:
            pseudonym = records.participants()[-2].id
        message, _ = person.fill()
        for guess in ("", pseudonym, person.token[:-1], person.token.swapcase(), "' OR 1=1 --", 7):
            for sent in ({"action": "show"}, message, {"action": "give_up", "step": 4}):
                assert (await stranger.ask(**sent, token=guess))["status"] == "unknown"
        return person

    person = asyncio.run(walk())
    assert_ledgers_match(server.folder, [person])
    chosen = "A" * 43
    minted = json.load(fetch(f"{server.url}enter", chosen.encode()))["token"]
    assert minted != chosen and len(minted) == 43


def test_answers_and_the_gate_are_checked_on_the_server(server):
    async def walk():
        client = await at_first_trial(server)
        message, _ = client.fill()
        name = next(iter(message["fields"]))
        for bad in ([], ["99"], ["-1"], ["left"], ["0", "1"], ["\x00"]):
            reply = await client.ask(**message | {"fields": message["fields"] | {name: bad}})
            assert list(reply["problems"]) == [name]
        for telemetry in ({}, WATCHED | {"coverage": 0.5}, WATCHED | {"coverage": float("nan")}):
            assert (await client.ask(**message | {"telemetry": telemetry}))["status"] == "invalid"
        for junk in ({"fields": [1]}, {"step": "x"}, {"action": "drop"}, {"fields": {name: [{}]}}):
            assert (await client.ask(**message | junk))["status"] == "unknown"
        assert "problems" in await client.ask(**message | {"fields": {"skip": ["yes"]}})
        await client.advance(1)
        return client

    assert_ledgers_match(server.folder, [asyncio.run(walk())])


def test_limits_on_text_and_messages(server):
    async def walk():
        client = await client_of(server).start()
        while "<textarea" not in client.view["html"]:
            await client.advance(1)
        message, _ = client.fill()
        (name,) = message["fields"]
        reply = await client.ask(**message | {"fields": {name: ["x" * 5001]}})
        assert reply["problems"] == {name: "Please write no more than 5000 characters."}
        with pytest.raises(ConnectionClosed):
            await client.ask(**message | {"fields": {name: ["x" * 2**20]}})
        await client.connect()
        client.note(await client.ask(**message | {"fields": {name: ["😀" * 5000]}}), ["😀" * 5000])
        assert client.view["status"] == "stored"
        return client

    assert_ledgers_match(server.folder, [asyncio.run(walk())])
    assert fetch(f"{server.url}enter", b"x" * 1025).status == 413


def test_a_lecture_hall_behind_one_address_gets_in(tmp_path):
    folder = controlled_study(tmp_path / "study", replace={"target = 180": "target = 1000"})

    async def hall():
        doors = asyncio.Semaphore(20)

        async def enter():
            async with doors:
                return await Client(server.url).enter()

        return await asyncio.gather(*(enter() for _ in range(500)))

    with Server(folder) as server:
        assert len({reply["token"] for reply in asyncio.run(hall())}) == 500
