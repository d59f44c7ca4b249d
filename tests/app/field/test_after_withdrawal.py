"""What a withdrawal must leave as it was, and what it must say."""

import json
import time

import pytest
from typer.testing import CliRunner

import rightreason
from rightreason.analysis.planning.preregistration import standing
from rightreason.app.cli.main import cli
from rightreason.db.connection import tables
from rightreason.db.connection.database import Database
from support.fieldwork import field_of, finished
from support.studies import edit_study, own_videos_study

REWORD = {'safer?"\nseed': 'safest?"\nseed'}


def take_part(folder, *people):
    with Database.open(folder) as database:
        for person in people:
            finished(field_of(database, clock=time.time), person)


@pytest.mark.parametrize("older_log", [False, True])
def test_a_look_keeps_the_size_that_was_seen(tmp_path, older_log):
    folder = own_videos_study(tmp_path)
    take_part(folder, "ann", "ben", "cy")
    rightreason.unblind(folder)
    if older_log:
        with Database.open(folder) as database, database.writing() as connection:
            details = json.dumps({"by": "unblind", "state": "open", "completed": 3, "path": None})
            connection.execute(tables.events.update().filter_by(kind="look"), {"details": details})
    take_part(folder, "dee")
    rightreason.withdraw(folder, "P000001")
    data = rightreason.load_dataset(folder)
    assert "1 unplanned look during collection, when 3 had" in standing(data, None).peeking


def test_a_version_keeps_its_name(tmp_path):
    folder = own_videos_study(tmp_path)
    first = (folder / "study.toml").read_text()
    take_part(folder, "ann")
    edit_study(folder, REWORD)
    take_part(folder, "ben")
    one, two = rightreason.status(folder).editions
    rightreason.withdraw(folder, "P000001")
    assert [each.label for each in rightreason.status(folder).editions] == [two.label]
    (folder / "study.toml").write_text(first)
    take_part(folder, "cy")
    versions = rightreason.load_dataset(folder, version="all").versions
    assert versions[["version", "name"]].to_numpy().tolist() == [[one.id, "v1"], [two.id, "v2"]]


def test_what_is_owed_is_shown_before_the_question(tmp_path):
    pay = "[payment]\nbonus_per_correct = 1\nmax_bonus = 0.7"
    take_part(folder := own_videos_study(tmp_path, append=pay), "ann")
    said = CliRunner().invoke(cli, ["withdraw", str(folder), "P000001"], input="n\n")
    assert said.exit_code == 1 and "owed the reward and a bonus of 0.70 GBP" in said.stdout
