"""Entry links as they really arrive."""

from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as some

from rightreason.app.survey.entry_link import read_link
from rightreason.study.spec.fielding import Recruiter

PROLIFIC, GENERIC = Recruiter(kind="prolific"), Recruiter(kind="generic")


@pytest.mark.parametrize(
    "query",
    [
        "PROLIFIC_PID=abc1?PROLIFIC_PID=abc1&STUDY_ID=s",
        "PROLIFIC_PID=abc1%3FPROLIFIC_PID%3Dabc1",
        "PROLIFIC_PID=abc1%26STUDY_ID%3Ds",
        "PROLIFIC_PID={{%PROLIFIC_PID%}}?PROLIFIC_PID=abc1",
        "PROLIFIC_PID=abc1&PROLIFIC_PID=undefined",
        "PROLIFIC_PID=abc1&prolific_pid=ABC1",
        "PROLIFIC_PID=&PROLIFIC_PID=abc1",
        "STUDY_ID=s&amp;PROLIFIC_PID=abc1",
        "STUDY_ID=s&amp;amp;PROLIFIC_PID=abc1",
        "STUDY_ID=s&amp%3BPROLIFIC_PID=abc1",
        "src=mail?PROLIFIC_PID=abc1",
        "?PROLIFIC_PID=abc1",
        "PROLIFIC_PID=%22abc1%22",
        "%20PROLIFIC_PID=+abc1).",
    ],
)
def test_a_mangled_link_still_names_its_person(query):
    assert read_link(query, PROLIFIC)["PROLIFIC_PID"] == "abc1"


NO_IDS = """THEIR-ID ID your_id YOUR-ID-HERE participant_id PROLIFIC_PID SURVEY_CODE XXXX undefined
null NULL None nan NaN N/A #N/A #REF! false - ... [object+Object] {{%PROLIFIC_PID%}} %SURVEY_CODE%
${e://Field/id} %257B%257Bid%257D%257D %ACCOUNT% [ID] <id> $uid *|UNIQID|* __uid__ (null) %00"""


@pytest.mark.parametrize("recruiter", [PROLIFIC, GENERIC])
def test_what_is_no_id_admits_nobody(recruiter):
    for value in ("", "+", "a" * 201, *NO_IDS.replace("#", "%23").split()):
        assert read_link(f"{recruiter.parameter}={value}", recruiter) is None, value


def test_two_different_ids_admit_nobody():
    assert read_link("id=anna?id=ben", GENERIC) is None


def test_a_link_without_an_id_keeps_its_other_parameters():
    assert read_link("arm=sham", PROLIFIC) == read_link("arm=sham", Recruiter()) == {"arm": "sham"}


@pytest.mark.parametrize(
    "value", ["0", "Nancy", "ida", "id7", "a.b+c@example.org", "YWI/cQ==", "李明", "R&D 4", "_x_"]
)
def test_unusual_ids_are_kept_as_they_are(value):
    assert read_link(f"id={quote(value, safe='')}", GENERIC) == {"id": value}


@given(some.binary(min_size=12, max_size=12).map(bytes.hex) | some.integers(0).map(str))
def test_real_ids_pass(value):
    assert read_link(f"PROLIFIC_PID={quote(value)}", PROLIFIC) == {"PROLIFIC_PID": value}
