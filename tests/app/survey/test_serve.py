"""Starting the server, and what it refuses to start on."""

import asyncio
import signal
import socket
import sqlite3
from contextlib import closing

import pytest

from rightreason.app.survey.preview import preview
from rightreason.app.survey.server import serve
from rightreason.db.connection.database import Database
from rightreason.db.fieldwork import control
from rightreason.study.errors import UserError
from rightreason.study.manifest import load_manifest
from rightreason.study.templates import init_study
from support.servers import Server, fetch
from support.studies import edit_study, fake_render, replication_study
from support.survey.client import Client, request


@pytest.fixture
def folder(tmp_path):
    return replication_study(tmp_path / "study")


def a_clip(folder):
    return folder / "clips" / next(iter(load_manifest(folder).clips))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: a_clip(folder).unlink(), "is missing"),
        (lambda folder: a_clip(folder).write_bytes(b"other"), "has changed since"),
        (lambda folder: edit_study(folder, {"seconds = 20": "seconds = 9"}), "stimuli .* changed"),
    ],
)
def test_clips_that_do_not_fit_are_refused(folder, harm, message):
    harm(folder)
    with pytest.raises(UserError, match=f"{message}.*rightreason render"):
        serve(folder, port=0)
    assert not (folder / "responses.db").exists()


def test_a_study_that_was_never_rendered_is_refused(tmp_path):
    init_study(tmp_path / "new", "replication")
    with pytest.raises(UserError, match="no clips yet"):
        serve(tmp_path / "new", port=0)


def test_a_port_in_use_is_refused(folder, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("serve", folder, "--port", port, fails=True)
    assert f"Port {port} is in use" in result.stderr
    assert not (folder / "responses.db").exists()


def test_a_database_from_a_newer_version_is_refused_unharmed(folder):
    Database.open(folder).close()
    with closing(sqlite3.connect(folder / "responses.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (folder / "responses.db").read_bytes()
    with pytest.raises(UserError, match="newer"):
        serve(folder, port=0)
    assert (folder / "responses.db").read_bytes() == before


def test_a_preview_of_an_unknown_arm_is_refused(folder):
    with pytest.raises(UserError, match="Did you mean 'all'"):
        preview(folder, "al", port=0)


def test_a_clip_that_changes_while_serving_is_withheld_and_ctrl_c_is_clean(folder):
    clip = a_clip(folder)
    link, content = f"clips/{clip.name}", clip.read_bytes()
    with Server(folder) as server:
        assert fetch(server.url + link).read() == content
        clip.write_bytes(content[:-1])
        assert fetch(server.url + link).status == 404
        assert f"{clip.name} has changed" in server.output
        clip.write_bytes(content)
        assert fetch(server.url + link).read() == content
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(120) == 0
        assert server.url in server.output and "rightreason status" in server.output


def test_people_under_way_finish_their_own_version_with_its_clips(folder):
    async def walk():
        early = await Client(server.url).start()
        await early.advance(2)
        server.kill()
        edit_study(folder, {"Which agent has the more": "Who has the more"})
        fake_render(folder, seconds=1)
        server.start()
        late = await Client(server.url).start()
        await late.advance(2)
        assert "Who has the more" in late.view["html"]
        old = early.view["preload"]
        assert not set(old) & set(load_manifest(folder).clips)
        assert [(await request(server.url, f"clips/{name}"))[0] for name in old] == [200, 200]
        await early.connect()
        await early.advance(1)
        assert "Which agent has the more" in early.view["html"]

    with Server(folder) as server:
        asyncio.run(walk())


def test_a_classroom_link_admits_one_person(tmp_path):
    folder = replication_study(tmp_path / "s", replace={'kind = "none"': 'kind = "classroom"'})
    with Database.open(folder) as database:
        (code,) = control.make_links(database, 1)

    async def walk():
        first, again, invented = [
            await Client(server.url, f"?link={link}").enter() for link in (code, code, "invented")
        ]
        assert first["token"] == again["token"]
        assert "The link is not valid" in invented["html"] and not invented["retry"]

    with Server(folder) as server:
        asyncio.run(walk())
