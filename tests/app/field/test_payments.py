import csv
from decimal import Decimal

import pytest

from rightreason.app.field.payments import payments
from rightreason.app.field.simulation import simulate
from rightreason.db.connection.database import Database
from rightreason.db.reading.records import Records
from rightreason.study.errors import UserError
from support.fieldwork import field_of, finished, randomised
from support.studies import controlled_study

PROLIFIC = {'kind = "none"': 'kind = "prolific"\ncodes = { completed = "C1" }'}
EXPORT = """\
Submission id,Participant id,Status,Time taken,Completion code,Age
s1,good,AWAITING REVIEW,900,C1,31
s2,slipped,AWAITING REVIEW,900,C1,CONSENT_REVOKED
s3,careless,AWAITING REVIEW,300,C1,DATA_EXPIRED
s4,paid,APPROVED,900,C1,25
s5,timed-out,TIMED-OUT,,NOCODE,25
s6,claims,AWAITING REVIEW,60,NOCODE,40
s7,declined,RETURNED,,C2,CONSENT_REVOKED
s8,stranger,AWAITING REVIEW,5,C1,22
s9,looked,RETURNED,,,22
s10,CONSENT_REVOKED,RETURNED,,,
s11,turned-away,AWAITING REVIEW,9,C5,22
s12,just-came,RESERVED,,,22
s13,not-yet-back,ACTIVE,,,22
s14,borrowed,AWAITING REVIEW,9,c1,22
s15,no-code,AWAITING REVIEW,900,NOCODE,22
"""
DECISIONS = {
    "good": "approve",
    "slipped": "approve",
    "careless": "review",
    "paid": "already approved",
    "timed-out": "review",
    "claims": "ask to return",
    "declined": "nothing due",
    "stranger": "review",
    "looked": "nothing due",
    "unlisted": "review",
    "=1+1,99": "review",
    "turned-away": "ask to return",
    "not-yet-back": "wait",
    "borrowed": "review",
    "no-code": "approve",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    bonus = {"bonus_per_correct = 0.0": "bonus_per_correct = 0.035\nmax_bonus = 0.8"}
    folder = controlled_study(tmp_path_factory.mktemp("paying"), replace=PROLIFIC | bonus)
    simulate(folder, 1)
    with Database.open(folder, bulk=True) as database:
        field = field_of(database)
        for name in ("good", "paid", "timed-out", "unlisted", "=1+1,99", "not-yet-back"):
            finished(field, name)
        finished(field, "slipped", answers={"attention-1": 5, "robust": "same"})
        finished(field, "careless", answers={"attention-1": 5, "attention-2": 1})
        finished(field, "declined", answers={"consent": False})
        finished(field, "no-code", answers={"robust": "same"})
        randomised(field, "claims"), randomised(field, "borrowed")
    return folder


def pay(folder, tmp_path, text):
    (tmp_path / "export.csv").write_text(text, encoding="utf-8", newline="")
    return payments(folder, tmp_path / "out", tmp_path / "export.csv")


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_lists_are_as_prolific_takes_them(folder, tmp_path):
    owed = pay(folder, tmp_path, EXPORT)
    out = tmp_path / "out"
    assert {line.recruiter_id: line.decision for line in owed.lines} == DECISIONS
    assert (out / "approve.txt").read_bytes() == b"good\nno-code\nslipped\n"
    assert (out / "returns.txt").read_bytes() == b"claims\nturned-away\n"
    # 24 right reach the cap, and "same" is right on the 4 null trials.
    bonuses = b"good,0.80\nno-code,0.14\npaid,0.80\nslipped,0.14\n"
    assert (out / "bonuses.txt").read_bytes() == bonuses
    assert owed.bonus_total == Decimal("1.88")
    assert owed.left_out == {"no participant id": 1, "still under way": 2}
    assert {row["recruiter_id"]: row["found"] for row in rows(out / "one-side-only.csv")} == {
        "'=1+1,99": "database only",
        "unlisted": "database only",
        "looked": "recruiter only",
        "stranger": "recruiter only",
        "turned-away": "recruiter only",
    }
    assert "P0000" not in (out / "payments.csv").read_text("utf-8")


def test_someone_can_be_paid_and_not_included(folder, tmp_path):
    with Records.open(folder) as records:
        rules, ids = records.versions()[0].study.exclusions, records.recruiter_ids()
        flags = {ids[person.id]: person.flags for person in records.participants(rules)}
    decisions = {line.recruiter_id: line.decision for line in pay(folder, tmp_path, EXPORT).lines}
    assert (decisions["slipped"], flags["slipped"]) == ("approve", ("max_failed_attention",))
    assert (decisions["timed-out"], flags["timed-out"]) == ("review", ())


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace(",", ";").replace("\n", "\r\n"),
        lambda text: "My Prolific export\n\n" + text.replace("\n", "\n,,,,,\n"),
        lambda text: text.upper().replace("G REVIEW", "G_REVIEW").replace(",", " , "),
        lambda text: text + text.splitlines()[1],
    ],
)
def test_an_export_as_spreadsheets_save_it(folder, tmp_path, resave):
    owed = pay(folder, tmp_path, resave(EXPORT))
    assert {line.recruiter_id.lower(): line.decision for line in owed.lines} == DECISIONS
    assert (tmp_path / "out" / "approve.txt").read_text() == "good\nno-code\nslipped\n"


def test_without_an_export_everyone_who_finished_is_listed_safely(folder, tmp_path):
    payments(folder, tmp_path)
    assert (tmp_path / "approve.txt").read_text().split() == [
        *("good", "no-code", "not-yet-back", "paid", "slipped", "timed-out", "unlisted")
    ]
    assert (tmp_path / "returns.txt").read_text() == "declined\n"


def test_a_blank_or_contradictory_status_approves_nobody(folder, tmp_path):
    pay(folder, tmp_path, "Participant id,Status\ngood,\npaid,REJECTED\npaid,AWAITING REVIEW\n")
    assert (tmp_path / "out" / "approve.txt").read_text() == ""


def test_the_wrong_file_writes_no_list(folder, tmp_path):
    with pytest.raises(UserError, match="no column 'Participant id'"):
        pay(folder, tmp_path, "name,age\nx,3\n")
    with pytest.raises(UserError, match="no column 'Status'"):
        pay(folder, tmp_path, "Participant id,State\ngood,REJECTED\n")
    assert not (tmp_path / "out").exists()
