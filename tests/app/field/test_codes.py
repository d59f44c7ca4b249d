from rightreason.study.load import load_study
from rightreason.study.spec.fielding import ENDINGS, Exit, Recruiter
from rightreason.study.templates import init_study


def test_new_studies_share_a_version_and_no_code(tmp_path):
    for name in "ab":
        init_study(tmp_path / name)
    one, other = (load_study(tmp_path / name) for name in "ab")
    assert one.version == other.version
    assert len({study.exit(ending).code for study in (one, other) for ending in ENDINGS}) == 12


def test_a_study_without_a_secret_keeps_its_codes():
    assert Recruiter().exit("completed", None, 1, "A title").code == "0CEF44C7"


def test_prolific_asks_for_a_return_and_gets_no_invented_code():
    recruiter = Recruiter(kind="prolific", codes={"completed": "C1", "full": "C5"})
    link = "https://app.prolific.com/submissions/complete?cc="
    assert [recruiter.exit(end, "p", 1, "t") for end in ("completed", "full", "no_consent")] == [
        Exit(code="C1", url=link + "C1"),
        Exit(code="C5", url=link + "C5", please_return=True),
        Exit(code="", url=None, please_return=True),
    ]
