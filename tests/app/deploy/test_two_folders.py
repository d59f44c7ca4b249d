"""A laptop and a server that exchange real requests in one process, with no ssh between them."""

import io
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import rightreason
from rightreason.app.cli.main import cli
from rightreason.app.deploy.answering import answer_request
from rightreason.db.connection.database import Database
from rightreason.db.home import requests
from rightreason.db.home.record import Home
from rightreason.db.home.ssh import UnreachableError
from rightreason.db.withdrawal import receipts
from rightreason.study.codes import prepare_for_prolific
from support.fieldwork import field_of, finished
from support.studies import edit_study, own_videos_study


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def world(tmp_path, monkeypatch):
    pay = "[payment]\nbonus_per_correct = 1\nmax_bonus = 0.7"
    laptop = own_videos_study(tmp_path / "laptop", append=pay)
    prepare_for_prolific(laptop)
    server = rightreason.deploy(laptop, "study.example.org", tmp_path / "out").folder / "study"
    Home.of(laptop).model_copy(update={"ssh": "root@localhost"}).save(laptop)
    with Database.open(server) as database:
        for person in ("ann", "ben"):
            finished(field_of(database, clock=time.time), person)
    world = SimpleNamespace(laptop=laptop, server=server, down=False)

    @contextmanager
    def line(destination, command, feed):
        if world.down:
            raise UnreachableError("The line is down.")
        feed.seek(0)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", SimpleNamespace(buffer=feed))
            patch.setattr(sys, "stdout", SimpleNamespace(buffer=(reply := io.BytesIO())))
            answer_request(server, None)
        yield SimpleNamespace(output=io.BytesIO(reply.getvalue()), status=0)

    monkeypatch.setattr(requests, "run_as_root", line)
    return world


def test_a_withdrawal_that_a_fetch_finishes_is_told_and_confirmed(world):
    rightreason.fetch(world.laptop)
    world.down = True
    said = run("withdraw", world.laptop, "ann", "--yes")
    assert said.exit_code == 1 and "a bonus of 0.70 GBP" in said.stdout
    world.down = False
    assert "finished the withdrawal of P000001" in run("fetch", world.laptop).stdout
    assert rightreason.fetch(world.laptop).warnings == ()
    said = run("withdraw", world.laptop, "ann")
    assert said.exit_code == 0 and "P000001 is erased on both machines" in said.stdout
    assert not (world.laptop / receipts.FILE).exists()
    assert rightreason.status(world.server).statuses == {"completed": 1}


def test_the_server_says_what_is_owed_to_someone_who_was_never_fetched(world):
    assert "a bonus of 0.70 GBP" in run("withdraw", world.laptop, "ben", "--yes").stdout


def test_an_edit_that_is_not_deployed_is_not_the_servers_version(world):
    assert "the study file's" in run("status", world.laptop).stdout
    edit_study(world.laptop, {'safer?"\nseed': 'safest?"\nseed'})
    assert "the study file's" not in run("status", world.laptop).stdout
