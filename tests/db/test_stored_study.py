"""A whole study as release d1d4184 stored it: a battery, predictions, clicks, a plan and a ledger.

Its participants were scripted. `expected.json` and `expected.jsonl` hold what that release read
from it. Never change the folder: add another.
"""

import json
import shutil
from pathlib import Path

import pytest

import rightreason
from rightreason.analysis.planning.preregistration import load_preregistration
from rightreason.app.prolific.link import linked_id
from rightreason.db.backups import restore
from rightreason.db.connection.database import Database
from rightreason.db.ledger import BonusLedger
from rightreason.db.reading.records import Records
from rightreason.study.manifest import verify_clips
from support.fieldwork import assert_counts_are_true, field_of, walk

STORED = Path(__file__).with_name("formats") / "d1d4184"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(STORED, tmp_path / "old")


def test_every_row_reads_as_it_did(old, url):
    if url:
        restore(old, old / "responses.db", database=url)
    with Records.open(old, url) as records:
        read = [{"row": "participant", **row._asdict()} for row in records.participants()]
        read += [{"row": "response", **row._asdict()} for row in records.responses()]
        assert records.withdrawals().total() == 1
    expected = map(json.loads, (old / "expected.jsonl").read_text().splitlines())
    for now, then in zip(json.loads(json.dumps(read)), expected, strict=True):
        assert {name: now[name] for name in then} == then


def test_it_keeps_its_hashes_and_can_be_served(old):
    study, manifest = rightreason.load_study(old), rightreason.load_manifest(old)
    verify_clips(old, manifest, study)
    with Records.open(old) as records:
        (stored,) = records.versions()
    assert study.version == stored.study.version == EXPECTED["study"]
    assert manifest.version == stored.manifest.version == EXPECTED["manifest"]
    assert stored.study.stimulus_version == manifest.stimulus_version
    assert load_preregistration(old).fingerprint == EXPECTED["fingerprint"]


def test_the_person_under_way_finishes_the_same_version(old):
    with Database.open(old) as database:
        field = field_of(database)
        assert walk(field, field.arrive("scripted-15")).ending == "completed"
        assert_counts_are_true(database)
    with Records.open(old) as records:
        assert len(records.versions()) == 1


def test_its_frozen_plan_gives_the_same_results(old):
    rightreason.analyze(old, old / "report")
    results = json.loads((old / "report" / "results.json").read_text(encoding="utf-8"))
    for now, then in zip(results["contrasts"], EXPECTED["contrasts"], strict=True):
        assert {name: now[name] for name in then} == pytest.approx(then)


def test_bonuses_stay_what_they_were_and_count_as_sent(old):
    lines = rightreason.payments(old, old / "payments").lines
    assert {line.recruiter_id: str(line.bonus) for line in lines} == EXPECTED["bonuses"]
    paid = [line.recruiter_id for line in lines if line.bonus]
    assert BonusLedger(old).attempts(paid) == dict.fromkeys(paid, True)
    assert linked_id(old) == json.loads((old / "prolific.json").read_text())["study_id"]
