"""What a released version stored must open for ever.

Each folder in formats/ holds a study file, its manifest and frozen plan, a database whose
participants were scripted, and the rows that were read from it at the time. Never change one: add
another.
"""

import json
import shutil
from pathlib import Path

import pytest

from rightreason.analysis.planning.preregistration import in_frozen_edition, load_preregistration
from rightreason.db.backups import restore
from rightreason.db.connection import copies, schema
from rightreason.db.connection.database import Database
from rightreason.db.reading.records import Records
from rightreason.study.load import load_study
from rightreason.study.manifest import load_manifest
from support.fieldwork import assert_counts_are_true, field_of, walk

FORMATS = Path(__file__).with_name("formats")


@pytest.fixture(params=schema.REVISIONS)
def old(request, tmp_path, url):
    folder = shutil.copytree(FORMATS / request.param, tmp_path / "old")
    if url:
        restore(folder, folder / "responses.db", database=url)
    return folder


def test_every_row_reads_as_it_did(old, url):
    read = []
    for simulated in (False, True):
        with Records.open(old, url, simulated=simulated) as records:
            read += [{"row": "participant", **row._asdict()} for row in records.participants()]
            read += [{"row": "response", **row._asdict()} for row in records.responses()]
    expected = map(json.loads, (old / "expected.jsonl").read_text(encoding="utf-8").splitlines())
    for now, then in zip(json.loads(json.dumps(read)), expected, strict=True):
        assert {name: now[name] for name in then} == then
    with Records.open(old, url) as records:
        assert all(copies.count_rows(records.connection).values())
        assert (records.state, records.withdrawals().total()) == ("paused", 1)
        assert [look.details["by"] for look in records.looks()] == ["unblind"]
        assert records.recruiter_ids()["P000001"] == "scripted-1"


def test_the_study_file_and_manifest_are_still_the_stored_version(old, url):
    with Records.open(old, url) as records:
        versions = records.versions()
    for version in versions:
        assert version.study.version == version.study_hash
        assert version.manifest.version == version.manifest_hash
        assert version.study.stimulus_version == version.manifest.stimulus_version
    assert load_study(old).version == versions[-1].study_hash
    assert load_manifest(old) == versions[-1].manifest


def test_a_frozen_plan_keeps_the_fingerprint_that_was_registered():
    folder = FORMATS / "0001"
    frozen, study = load_preregistration(folder), load_study(folder)
    assert frozen.fingerprint == "3632f70f1179fa21"
    assert frozen.analysis.first_edition
    study = in_frozen_edition(study, frozen)
    assert (frozen.study_hash, frozen.analysis) == (study.version, study.analysis)


def test_people_under_way_keep_their_pages_and_finish(old, url):
    with Database.open(old, url) as database:
        field = field_of(database)
        for name in ("scripted-2", "scripted-6"):
            assert walk(field, field.arrive(name)).ending == "completed"
        assert_counts_are_true(database)
    with Records.open(old, url) as records:
        versions = {version.id: version for version in records.versions()}
        people = {person.id: person for person in records.participants()}
        for row in records.responses():
            person = people[row.participant]
            page = versions[row.version].page(0, person.arm, person.place, row.step)
            left = page.shown[0].role if page.shown else None
            assert (page.id, page.trial, page.view, left) == (
                row.page,
                row.trial,
                row.view,
                row.left,
            )
