import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from rightreason.app.field.simulation import simulate
from rightreason.db.backups import backup, restore
from rightreason.db.connection import schema, tables
from rightreason.db.connection.database import Database
from rightreason.db.connection.errors import NoDatabaseError
from rightreason.db.overview import status
from rightreason.db.reading.records import Records
from rightreason.study.errors import UserError
from support.fieldwork import field_of, finished

LATER_MIGRATION = f"""
import os
import sqlalchemy as sa
from alembic import op

revision, down_revision = "later", "{schema.REVISIONS[-1]}"

def upgrade():
    op.add_column("participants", sa.Column("extra", sa.Text))
    if os.environ.get("DIE_HALFWAY"):
        op.execute("DELETE FROM submissions")
        os._exit(9)
"""
OPEN_WITH_IT = """
import os, sys
from pathlib import Path
from rightreason.db.connection import database
from rightreason.db.connection import schema

os.environ["DIE_HALFWAY"] = "1"
schema.SCRIPTS, schema.REVISIONS = Path(sys.argv[1]), (*schema.REVISIONS, "later")
database.Database.open(Path(sys.argv[2]), sys.argv[3])
"""


@pytest.fixture
def later_scripts(tmp_path):
    scripts = shutil.copytree(schema.SCRIPTS, tmp_path / "100% migrations")
    (scripts / "versions" / "later.py").write_text(LATER_MIGRATION)
    return scripts


def columns(database):
    with database.connect() as connection:
        return {column["name"] for column in inspect(connection).get_columns("participants")}


def answers(folder, url):
    with Records.open(folder, url) as records:
        return list(records.responses())


def test_the_migrations_build_exactly_the_tables(database):
    scripts = ScriptDirectory(str(schema.SCRIPTS)).walk_revisions()
    assert tuple(script.revision for script in scripts)[::-1] == schema.REVISIONS
    with database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_migration_backs_up_first_and_old_backups_still_restore(
    database, folder, url, later_scripts, monkeypatch
):
    finished(field_of(database))
    before = answers(folder, url)
    monkeypatch.setattr(schema, "SCRIPTS", later_scripts)
    monkeypatch.setattr(schema, "REVISIONS", (*schema.REVISIONS, "later"))
    assert answers(folder, url) == before
    assert "extra" in columns(database)

    (kept,) = (folder / "backups").iterdir()
    content = kept.read_bytes()
    with Database(folder, database._engine.url.create("sqlite", database=str(kept))) as old:
        assert "extra" not in columns(old)
    restore(folder, kept, database=url, overwrite=True)
    assert answers(folder, url) == before
    assert kept.read_bytes() == content


def test_a_migration_killed_halfway_leaves_the_database_as_it_was(
    database, folder, url, later_scripts
):
    finished(field_of(database))
    before = answers(folder, url)
    command = [sys.executable, "-c", OPEN_WITH_IT, later_scripts, folder, url or ""]
    assert subprocess.run(command).returncode == 9
    assert "extra" not in columns(database)
    assert answers(folder, url) == before
    assert finished(field_of(database)).ending == "completed"


def test_a_newer_database_is_refused_and_left_alone(database, folder, url):
    finished(field_of(database))
    old = backup(folder, database=url).path
    with database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    database.close()
    content = database.file and database.file.read_bytes()
    for command in (
        lambda: status(folder, database=url),
        lambda: simulate(folder, 1, database=url),
        lambda: restore(folder, old, database=url, overwrite=True),
    ):
        with pytest.raises(UserError, match=r"newer version.*Upgrade rightreason"):
            command()
    assert content == (database.file and database.file.read_bytes())


def test_other_files_are_refused_and_left_alone(folder):
    path = folder / "responses.db"
    with closing(sqlite3.connect(path)) as other:
        other.execute("CREATE TABLE recipes (name)")
    for content, cause in ((path.read_bytes(), "another program's"), (b"a,b\n" * 99, "damaged")):
        path.write_bytes(content)
        with pytest.raises(UserError, match=cause):
            Database.open(folder)
        assert path.read_bytes() == content


def test_reading_creates_no_database(folder, url):
    with pytest.raises(NoDatabaseError, match="no answers yet"):
        answers(folder, url)
    assert status(folder, database=url).arms["marked"] == {"started": 0, "completed": 0}
    assert not list(folder.glob("responses*"))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("responses.db", "not a URL"),
        ("mysql://me:secret@localhost/x", "not supported"),
        ("sqlite://", "lose every answer"),
        ("sqlite:///no/such/folder/x.db", "does not exist"),
    ],
)
def test_a_bad_url_names_its_cause(folder, given, cause):
    with pytest.raises(UserError, match=cause) as raised:
        Database.open(folder, given)
    assert "secret" not in str(raised.value)
